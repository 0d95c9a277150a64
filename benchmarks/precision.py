"""CIFAR-10's test accuracy in reduced precision and in float32. They must agree to 0.1 point.

That is the GPU kernels' half precision, for which a stand-in rounds on a CPU, and the 8 bits of a CPU.
"""

import contextlib
import copy
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from timing import report

import invfeat
from invfeat.core.devices import pick_device
from invfeat.experiments import rbm_study
from invfeat.experiments.main_job import run_watched
from invfeat.features import estimator
from invfeat.ops import fused
from invfeat.ops.patches import all_patches, normalise_contrast

GPU = torch.cuda.is_available()


def rounded(x):
    return x.half().float()


def rounded_shares(regions):
    "Each position's share of each region, with Gaussian windows in half precision."
    if regions.dtype == torch.bool:
        shares = regions.float()
    else:
        shares = rounded(regions / regions.amax(1, keepdim=True))
    return shares / shares.sum(1, keepdim=True)


def rounded_code(responses, threshold):
    "The soft code or, with no threshold, the sigmoid. The chip's tanh is good to about 11 bits, as float16 is."
    if threshold is None:
        tanh = 2 * responses.sigmoid() - 1
        return (rounded(tanh) + 1) / 2
    above = (responses - threshold).relu_()
    below = (-responses - threshold).relu_()
    return rounded(torch.cat([above, below], 1))


def stand_in(images, weight, bias, threshold, size, stride, noise, regions):
    "`fused.pooled_responses`, on a CPU."
    shares = rounded_shares(regions)
    weight = rounded(weight)
    pooled = []
    for patches in all_patches(images, size, stride):
        rows = normalise_contrast(patches.flatten(2).flatten(0, 1), noise * 255**2)
        responses = torch.addmm(bias, rounded(rows), weight)
        pooled.append(shares @ rounded_code(responses, threshold))
    return torch.stack(pooled)


@contextlib.contextmanager
def half_precision(features):
    features.set_params(fused=True)
    if GPU:
        yield
        return
    calls = []

    def counted(*arguments):
        calls.append(None)
        return stand_in(*arguments)

    with (
        patch.object(estimator, "use_fused", return_value=True),
        patch.object(fused, "pooled_responses", counted),
    ):
        yield
    assert calls, "extraction never reached the stand-in, so nothing was rounded"


def compare(name, features):
    plain = rbm_study.accuracy_of(features.set_params(fused=False), "cifar10", "test")
    with half_precision(features):
        half = rbm_study.accuracy_of(features, "cifar10", "test", C=plain["cifar10 C"])
    where = "on the kernels" if GPU else "rounded on a CPU"
    yield f"{name}, {where}", {"float32": plain["cifar10"], "half": half["cifar10"]}
    assert round(abs(plain["cifar10"] - half["cifar10"]), 2) <= 0.1


def paper():
    features = rbm_study.trained(0, pick_device(), n_iter=50, patch_size=8, encoder="sigmoid")
    yield from compare("The paper's sigmoid and quadrants", features)


def default():
    yield from compare("The shipped cifar10 model", invfeat.load("cifar10"))


def labels_with_narrower_vectors(classifier, images):
    "From another process, held to the instructions of an older processor."
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    aten, onednn, mkl = ("avx2", "AVX2", "AVX2") if is_wide else ("default", "SSE41", "SSE4_2")
    older = {"ATEN_CPU_CAPABILITY": aten, "ONEDNN_MAX_CPU_ISA": onednn, "MKL_ENABLE_INSTRUCTIONS": mkl}
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, older):
        model, data, out = (Path(folder, name) for name in ("model", "images.npy", "labels.csv"))
        classifier.save(model)
        np.save(data, images)
        run_watched("predict", model, data, "--out", out, "--device", "cpu")
        return onednn, np.loadtxt(out, int, delimiter=",", skiprows=1, usecols=1)


def beside_float32(name, rounded):
    data = invfeat.load_dataset("cifar10")
    rounded.fit(data.x_train, data.y_train)
    features = copy.deepcopy(rounded.features_)
    for member in getattr(features, "members_", [features]):
        member.exact = True
    exact = invfeat.ImageClassifier(features, invfeat.LinearSVM(rounded.svm_.C_, device="cpu"))
    exact.fit(data.x_train, data.y_train)
    labels = rounded.predict(data.x_test)
    older, moved = labels_with_narrower_vectors(rounded, data.x_test)
    figures = {
        "float32": 100 * exact.score(data.x_test, data.y_test),
        "8 bits": 100 * np.mean(labels == data.y_test),
        f"labels changed under {older}": 100 * np.mean(moved != labels),
    }
    yield name, figures
    assert round(abs(figures["float32"] - figures["8 bits"]), 2) <= 0.1 and np.mean(moved != labels) < 0.005


def one_layer():
    features = invfeat.PatchFeatures(random_state=0, device="cpu")
    yield from beside_float32("A new PatchFeatures", invfeat.ImageClassifier(features))


def quick():
    classifier = invfeat.ImageClassifier(effort="quick", device="cpu")
    yield from beside_float32('The features that effort="quick" chooses', classifier)


def normal():
    yield from beside_float32("Those that the default chooses", invfeat.ImageClassifier(device="cpu"))


if __name__ == "__main__":
    report("precision", [paper, default, one_layer, quick, normal], sys.argv[1:] or ["paper", "default"])
