"""Each fast path on a CPU, beside what would run without it. One that is not 1.3 times as fast anywhere should go."""

import sys
from functools import partial
from unittest.mock import patch

import torch
from timing import VECTORS, crops, race, report

import invfeat
from invfeat.features import encoders
from invfeat.ops import products


def without(owner, name, stand_in, work):
    "`work`, with one function replaced."

    def run():
        with patch.object(owner, name, stand_in):
            work()

    return run


def never(*arguments):
    return False


def untiled(code, images, layout, encode=None):
    return encoders.pool_plainly(code, images, layout)


def extraction():
    images = crops(64)
    transform = partial(invfeat.load("cifar10").transform, images)
    entrants = {"tiles": transform, "the definition": without(encoders, "pool_by_tiles", untiled, transform)}
    yield f"Extract an image, one layer ({VECTORS})", race(entrants, per=len(images), pause=0)

    transform = partial(invfeat.PatchFeatures(invfeat.RandomPatches(1600)).fit(images).transform, images)
    entrants = {"integers": transform, "tiles": without(encoders, "suits_integers", never, transform)}
    yield f"Extract an image, one new layer ({VECTORS})", race(entrants, per=len(images), pause=0)

    transform = partial(invfeat.load("cifar10-stacked").transform, crops(200))
    entrants = {"integers": transform, "tiles": without(encoders, "suits_integers", never, transform)}
    yield f"Extract an image, stacked ({VECTORS})", race(entrants, per=200, pause=0)


def matrix_products():
    table = torch.rand(20_000, 4000)
    directions = torch.rand(10, 4000).T
    pixels = torch.rand(200, 784)
    weight = torch.rand(784, 1200, requires_grad=True)

    def with_gradient():
        torch.autograd.grad(products.affine(pixels, weight).sum(), weight)

    jobs = {"The SVM's scores": partial(products.affine, table, directions)}
    if VECTORS == "AVX512":
        jobs["A layer"] = partial(products.affine, pixels, weight.detach())
        jobs["A layer and its gradient"] = with_gradient
    for name, work in jobs.items():
        entrants = {"oneDNN": work, "torch": without(products, "suits_onednn", never, work)}
        yield f"{name} ({VECTORS})", race(entrants, rounds=9, pause=0)

    sample = torch.rand(100, 1600) < 0.02
    filters = torch.rand(1600, 192)
    entrants = {
        "a sum of rows": partial(products.affine, sample, filters),
        "the product": lambda: products.affine(sample.float(), filters),
    }
    yield f"A sparse sample's picture ({VECTORS})", race(entrants, repeat=50, pause=0)


def capsule_error():
    network = invfeat.TransformingAutoencoder.paper(n_iter=0).fit(crops(100, 28)[..., 0]).module_
    pixels = torch.rand(100, 784)

    def gradients(error):
        torch.autograd.grad(error(*network(pixels), pixels), list(network.parameters()))

    entrants = {
        "by hand": partial(gradients, network.error),
        "autograd": partial(gradients, network.plain_error),
    }
    yield f"The gradient of eq. 7 ({VECTORS})", race(entrants, repeat=5, pause=0)


if __name__ == "__main__":
    everything = [extraction, matrix_products, capsule_error]
    # Naming them keeps the rows from other kinds of processor.
    report("speed-routes", everything, sys.argv[1:] or [each.__name__ for each in everything])
