"""CIFAR-10's test accuracy with the GPU kernels' half precision and without. They must agree to 0.1 point.

Without a GPU, a stand-in rounds whatever the kernels round.
"""

import contextlib
import sys
from unittest.mock import patch

import torch
from timing import report

import invfeat
from invfeat.core.devices import pick_device
from invfeat.experiments import rbm_study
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


if __name__ == "__main__":
    report("precision", [paper, default], sys.argv[1:] or ["paper", "default"])
