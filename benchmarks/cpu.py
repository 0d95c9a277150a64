"""Time each job beside its peer and its floor on the CPU, in seconds. Name benchmarks to run only those."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import av
import numpy as np
import peers
import torch
from sklearn.neural_network import BernoulliRBM
from sklearn.svm import LinearSVC
from timing import (
    VECTORS,
    capsule_steps,
    crops,
    labels_for,
    pan,
    race,
    rbm_products,
    released_model,
    report,
    seconds,
)
from torchvision.models import resnet18

import invfeat
from invfeat.classifier.solver import objective, one_against_rest
from invfeat.classifier.svm import standardise
from invfeat.core.arrays import as_numpy
from invfeat.data.motion import sample_motion
from invfeat.metrics.patterns import Lines
from invfeat.metrics.scores import score_units
from invfeat.ops.products import affine
from invfeat.ops.transforms import Rotation, Translation


def paper_features(units, **settings):
    rbm = invfeat.RBM(units, n_iter=3)
    features = invfeat.PatchFeatures(rbm, patch_size=8, encoder="sigmoid", random_state=0, **settings)
    return features.fit(crops(1000))


def rbm_fit(rows, units, epochs=1, method="regular"):
    return partial(invfeat.RBM(units, n_iter=epochs, method=method).fit, rows)


def training():
    patches = torch.tensor(crops(20_000, 8)).flatten(1) / 255
    rows = paper_features(16).whitener_(patches)
    steps_per_epoch = len(rows) // 100
    for units, cube, epochs in (1600, 1331, 1), (225, 216, 3):
        weight = torch.randn(192, units)
        hidden = torch.rand(100, units)
        steps = steps_per_epoch * epochs
        entrants = {
            "invfeat": rbm_fit(rows, units, epochs),
            "scikit-learn": peers.sklearn_rbm(rows, units, epochs),
            "learnergy": peers.learnergy_rbm(rows, units, epochs),
            "five matrix products": partial(rbm_products, rows[:100], weight, hidden, steps),
        }
        yield f"RBM step, 192 x {units}, batch 100", race(entrants, rounds=15, per=steps)

        # These differ by less than the machine drifts, so they take many short turns.
        filtered = {method: rbm_fit(rows, units, method=method) for method in ("regular", "topo1d", "topo2d")}
        filtered["temporal"] = rbm_fit(rows.view(-1, 5, 192), units, method="temporal")
        yield f"Filtered step, {units} units", race(filtered, rounds=51, per=steps_per_epoch, pause=0)
        cubic = {method: rbm_fit(rows, cube, method=method) for method in ("regular", "topo3d")}
        yield f"Filtered step, {cube} units", race(cubic, rounds=51, per=steps_per_epoch, pause=0)


def binary_training():
    "scikit-learn's own model: binary units, persistent chains, and no sparsity or weight decay."
    rows = torch.tensor(crops(10_000, 28)[..., 0] / 255, dtype=torch.float32).flatten(1)
    ours = invfeat.RBM(256, n_iter=2, visible="binary", persistent=True, sparsity=None, weight_decay=0)
    theirs = BernoulliRBM(256, batch_size=100, n_iter=2)
    steps = 200
    entrants = {
        "invfeat": partial(ours.fit, rows.numpy()),
        "scikit-learn": partial(theirs.fit, rows.numpy()),
        "five matrix products": partial(
            rbm_products, rows[:100], torch.rand(784, 256), torch.rand(100, 256), steps
        ),
    }
    yield "Binary persistent RBM step, 784 x 256, batch 100", race(entrants, per=steps)


def random_features():
    "The default features beside the last release's, and torchgeo's module, which pools the whole image."
    features = invfeat.PatchFeatures(invfeat.RBM(1600, n_iter=3), random_state=0).fit(crops(1000))
    images = crops(200, seed=1)
    entrants = {
        "invfeat": partial(features.transform, images),
        "the last release": partial(released_model("cifar10").transform, images),
        "torchgeo's RCF": partial(peers.torchgeo_extraction(features), images),
    }
    yield f"Extract an image at 1,600 filters of 7x7 ({VECTORS})", race(entrants, rounds=9, per=len(images))


def extraction():
    features = paper_features(1600)
    images = crops(300, seed=1)
    theirs = peers.sklearn_extraction(features)
    np.testing.assert_allclose(features.transform(images), theirs(images), atol=1e-5)
    patches = torch.randn(2 * 25 * 25, 192)  # those of two images
    weight = torch.randn(192, 1600)

    def products():
        for _ in range(len(images) // 2):
            affine(patches, weight)

    entrants = {
        "invfeat": partial(features.transform, images),
        "scikit-learn": partial(theirs, images),
        "one matrix product": products,
    }
    yield "Extract a 32x32 image at 1,600 units", race(entrants, rounds=11, per=len(images))


def svm():
    x = paper_features(400).transform(crops(12_000))
    y = labels_for(torch.tensor(x)).numpy()
    x_train, x_test = np.split(x, [10_000])
    y_train, y_test = np.split(y, [10_000])
    _, mean, spread = map(as_numpy, standardise(torch.tensor(x_train)))
    standard_train = (x_train - mean) / spread
    standard_test = (x_test - mean) / spread

    C = 30
    ours = invfeat.LinearSVM(C)
    theirs = LinearSVC(C=C / len(x_train), dual=False)
    times = race({"invfeat": partial(ours.fit, x_train, y_train)}, rounds=3)
    times["LinearSVC"] = seconds(partial(theirs.fit, standard_train, y_train))

    def total_objective(coef, intercept):
        w = torch.tensor(np.column_stack([coef, intercept]))
        signs = one_against_rest(torch.tensor(y_train), 10)
        return objective(w, torch.tensor(standard_train), signs, C).sum().item()

    found = total_objective(ours.coef_ * spread, ours.intercept_ + ours.coef_ @ mean)
    np.testing.assert_allclose(found, total_objective(theirs.coef_, theirs.intercept_), rtol=1e-3)
    np.testing.assert_allclose(ours.score(x_test, y_test), theirs.score(standard_test, y_test), atol=0.003)
    yield "SVM on 10,000 x 1,600", times


def capsule_products(model, steps):
    "The products of the two wide layers and their gradients, in that many training steps."
    pixels = torch.rand(200 if model.consistency else 100, 784)
    recognition_weight = torch.rand(784, 30 * model.n_recognition)
    recognition = pixels @ recognition_weight
    generation = torch.rand(100, 30 * model.n_generation)
    output_weight = torch.rand(generation.shape[1], 784)
    errors = pixels[:100]

    def products():
        for _ in range(steps):
            affine(pixels, recognition_weight)
            affine(pixels.T, recognition)
            affine(generation, output_weight)
            affine(errors, output_weight.T)
            affine(generation.T, errors)

    return products


def capsules():
    models = {
        "default": invfeat.TransformingAutoencoder(),
        "paper's": invfeat.TransformingAutoencoder.paper(),
    }
    steps = 20
    for name, model in models.items():
        entrants = capsule_steps(model, steps)
        entrants["five matrix products"] = capsule_products(model, steps)
        yield f"Capsule step, the {name} model", race(entrants, rounds=31, per=steps, pause=0)


@torch.no_grad()
def scores_unit_by_unit(code):
    "The paper's protocol on the same engine, given one unit at a time. This uses up `code`."
    tests = [Lines(8, 1, Translation(4)), Lines(8, 1, Rotation(45))]
    weight = code.weight
    bias = code.bias

    def read(pictures):
        return {"unit": code.unsquashed(pictures.flatten(1))}

    for unit in range(len(bias)):
        code.weight = weight[:, [unit]]
        code.bias = bias[[unit]]
        yield sum(score_units(read, test, 1024, 1)["unit"].S[0] for test in tests)


def invariance():
    features = paper_features(225, grey=True)
    code = features.module_.code
    scores = []
    times = race({"invfeat": partial(invfeat.invariance, features)})
    times["unit by unit"] = seconds(lambda: scores.extend(scores_unit_by_unit(code)))
    agree = np.isclose(invfeat.invariance(features).S["hidden"], scores)
    assert agree.mean() > 0.95  # ties may fall either way
    yield "The paper's invariance protocol, 225 units", times

    network = resnet18()
    forward = network.forward
    passes = []

    def timed_forward(images):
        passes.append(seconds(partial(forward, images)))

    network.forward = timed_forward
    layers = ["layer1", "layer2", "layer3", "layer4"]
    whole = seconds(lambda: invfeat.invariance(network, crops(1000, 72), "rotation", layers, size=64))
    yield "Invariance of ResNet-18, 1,000 images", {"invfeat": whole, "its forward passes": sum(passes)}


def decode(path, to_rgb):
    with av.open(path) as file:
        file.streams.video[0].thread_type = "AUTO"
        for frame in file.decode(video=0):
            if to_rgb:
                frame.to_ndarray(format="rgb24")


def motion():
    frames = 500
    with tempfile.TemporaryDirectory() as folder:
        for name, codec, width, height in ("MPEG-4", "mpeg4", 576, 304), ("H.264", "libx264", 1280, 720):
            path = pan(Path(folder, f"{codec}.avi"), frames, (width, height), codec)
            entrants = {
                "invfeat": partial(sample_motion, [path]),
                "decoding to RGB": partial(decode, path, to_rgb=True),
                "decoding alone": partial(decode, path, to_rgb=False),
            }
            yield f"Motion sampling, a frame of {width}x{height} {name}", race(entrants, rounds=3, per=frames)


if __name__ == "__main__":
    everything = [training, binary_training, extraction, random_features, svm, capsules, invariance, motion]
    report("speed-cpu", everything, sys.argv[1:])
