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
from invfeat.ops.patches import all_patches, normalise_contrast

GPU = torch.cuda.is_available()


def rounded(x):
    return x.half().float()


def stand_in(images, weight, bias, threshold, size, stride, noise, regions):
    "`fused.pooled_responses`. The chip's tanh is good to about 11 bits, as float16 is."
    shares = (
        regions.float() if regions.dtype == torch.bool else rounded(regions / regions.amax(1, keepdim=True))
    )
    weight, shares, pooled = rounded(weight), shares / shares.sum(1, keepdim=True), []
    for patches in all_patches(images, size, stride):
        z = torch.addmm(
            bias, rounded(normalise_contrast(patches.flatten(2).flatten(0, 1), noise * 255**2)), weight
        )
        if threshold is None:
            pooled.append(shares @ rounded(z.sigmoid_().mul_(2).sub_(1)).add_(1) / 2)
        else:
            pooled.append(torch.cat([shares @ rounded((side - threshold).relu_()) for side in (z, -z)], 1))
    return torch.stack(pooled)


@contextlib.contextmanager
def half_precision(features):
    features.set_params(fused=True)
    with contextlib.ExitStack() as stack:
        if not GPU:
            stack.enter_context(patch("invfeat.features.estimator.use_fused", lambda *_: True))
            stack.enter_context(patch("invfeat.ops.fused.pooled_responses", stand_in))
        yield


def compare(name, features):
    plain = rbm_study.accuracy_of(features.set_params(fused=False), "cifar10", "test")
    with half_precision(features):
        half = rbm_study.accuracy_of(features, "cifar10", "test", C=plain["cifar10 C"])
    yield (
        f"{name}, {'on the kernels' if GPU else 'rounded on a CPU'}",
        {"float32": plain["cifar10"], "half": half["cifar10"]},
    )
    assert round(abs(plain["cifar10"] - half["cifar10"]), 2) <= 0.1


def paper():
    features = rbm_study.trained(0, pick_device(), n_iter=50, patch_size=8, encoder="sigmoid")
    yield from compare("The paper's sigmoid and quadrants", features)


def default():
    yield from compare("The shipped cifar10 model", invfeat.load("cifar10"))


if __name__ == "__main__":
    report("precision", [paper, default], sys.argv[1:] or ["paper", "default"])
