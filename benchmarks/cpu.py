"""Time each job beside its peer and its floor on the CPU, in seconds. Name benchmarks to run only those."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import av
import numpy as np
import peers
import torch
from sklearn.svm import LinearSVC
from timing import capsule_steps, crops, labels_for, pan, race, rbm_products, report, seconds
from torchvision.models import resnet18

import invfeat
from invfeat.data.video import sample_motion
from invfeat.metrics.scores import score_units
from invfeat.metrics.patterns import Lines
from invfeat.ops.products import affine
from invfeat.ops.transforms import Rotation, Translation


def paper_features(units, **settings):
    rbm = invfeat.RBM(units, n_iter=3)
    return invfeat.PatchFeatures(rbm, patch_size=8, encoder="sigmoid", random_state=0, **settings).fit(
        crops(1000)
    )


def training():
    features = paper_features(16)
    rows = features.whitener_(torch.tensor(crops(20_000, 8)).flatten(1) / 255)
    for units, cube, epochs in (1600, 1331, 1), (225, 216, 3):
        weight, v, h, steps = torch.randn(192, units), rows[:100], torch.rand(100, units), 200 * epochs

        def ours(units=units, data=rows, epochs=epochs, **settings):
            return partial(invfeat.RBM(units, n_iter=epochs, **settings).fit, data)

        entrants = {
            "invfeat": ours(),
            "scikit-learn": peers.sklearn_rbm(rows, units, epochs),
            "learnergy": peers.learnergy_rbm(rows, units, epochs),
            "five matrix products": partial(rbm_products, v, weight, h, steps),
        }
        yield f"RBM step, 192 x {units}, batch 100", race(entrants, 15, per=steps)
        # These differ by less than the machine drifts, so they take many short turns.
        filtered = {method: ours(epochs=1, method=method) for method in ("regular", "topo1d", "topo2d")}
        filtered["temporal"] = ours(data=rows.view(-1, 5, 192), epochs=1, method="temporal")
        yield f"Filtered step, {units} units", race(filtered, 51, per=200, pause=0)
        cubic = {method: ours(cube, epochs=1, method=method) for method in ("regular", "topo3d")}
        yield f"Filtered step, {cube} units", race(cubic, 51, per=200, pause=0)


def extraction():
    features, images = paper_features(1600), crops(300, seed=1)
    theirs, patches, weight = (
        peers.sklearn_extraction(features),
        torch.randn(1250, 192),
        torch.randn(192, 1600),
    )
    np.testing.assert_allclose(features.transform(images), theirs(images), atol=1e-5)
    entrants = {
        "invfeat": lambda: features.transform(images),
        "scikit-learn": lambda: theirs(images),
        "one matrix product": lambda: [affine(patches, weight).shape for _ in range(150)],
    }
    yield "Extract a 32x32 image at 1,600 units", race(entrants, 11, per=len(images))


def svm():
    x = paper_features(400).transform(crops(12_000))
    y, C = labels_for(torch.tensor(x)).numpy(), 30
    ours, theirs, train, test = (
        invfeat.LinearSVM(C),
        LinearSVC(C=C / 10_000, dual=False),
        slice(10_000),
        slice(10_000, None),
    )
    times = race({"invfeat": lambda: ours.fit(x[train], y[train])}, rounds=3)
    _, mean, spread = (part.numpy() for part in ours._standardise(torch.tensor(x[train]), False))
    standard, signs = (x - mean) / spread, np.where(y[train, None] == range(10), 1, -1)
    times["LinearSVC"] = seconds(lambda: theirs.fit(standard[train], y[train]))

    def objective(coef, intercept):
        hinge = np.maximum(0, 1 - signs * (standard[train] @ coef.T + intercept))
        return (np.sum(coef**2) + np.sum(intercept**2)) / 2 + C * np.sum(np.mean(hinge**2, 0))

    found = objective(ours.coef_ * spread, ours.intercept_ + ours.coef_ @ mean)
    np.testing.assert_allclose(found, objective(theirs.coef_, theirs.intercept_), rtol=1e-3)
    np.testing.assert_allclose(
        ours.score(x[test], y[test]), theirs.score(standard[test], y[test]), atol=0.003
    )
    yield "SVM on 10,000 x 1,600", times


def capsules():
    for name, model in (
        ("default", invfeat.TransformingAutoencoder()),
        ("paper's", invfeat.TransformingAutoencoder.paper()),
    ):
        entrants = capsule_steps(model, 20)
        x, g = torch.rand(200 if model.consistency else 100, 784), torch.rand(100, 30 * model.n_generation)
        first, last = torch.rand(784, 30 * model.n_recognition), torch.rand(g.shape[1], 784)
        r = x @ first

        def products(x=x, g=g, r=r, first=first, last=last):
            "The two wide layers and their gradients."
            for _ in range(20):
                (
                    affine(x, first),
                    affine(x.T, r),
                    affine(g, last),
                    affine(x[:100], last.T),
                    affine(g.T, x[:100]),
                )

        yield (
            f"Capsule step, the {name} model",
            race(entrants | {"five matrix products": products}, 31, per=20, pause=0),
        )


def invariance():
    features = paper_features(225, grey=True)
    code, scores = features.module_.code, {}

    @torch.no_grad()
    def unit_by_unit():
        "The same engine, given one unit at a time."
        tests, weight, bias = [Lines(8, 1, Translation(4)), Lines(8, 1, Rotation(45))], code.weight, code.bias
        for unit in range(225):
            code.weight, code.bias = weight[:, [unit]], bias[[unit]]
            scores[unit] = sum(
                score_units(lambda x: {"": code.unsquashed(x.flatten(1))}, test, 1024, 1)[""].S[0]
                for test in tests
            )

    times = race({"invfeat": lambda: invfeat.invariance(features)}) | {"unit by unit": seconds(unit_by_unit)}
    assert (
        np.mean(np.isclose(invfeat.invariance(features).S["hidden"], list(scores.values()))) > 0.95
    )  # ties may fall either way
    yield "The paper's invariance protocol, 225 units", times

    network, forward = resnet18(), []
    network.forward = lambda x, run=network.forward: forward.append(seconds(lambda: run(x)))
    whole = seconds(
        lambda: invfeat.invariance(
            network, crops(1000, 72), "rotation", ["layer1", "layer2", "layer3", "layer4"], size=64
        )
    )
    yield "Invariance of ResNet-18, 1,000 images", {"invfeat": whole, "its forward passes": sum(forward)}


def motion():
    def decode(path, convert):
        with av.open(path) as file:
            file.streams.video[0].thread_type = "AUTO"
            for frame in file.decode(video=0):
                if convert:
                    frame.to_ndarray(format="rgb24")

    with tempfile.TemporaryDirectory() as folder:
        for name, codec, size in ("MPEG-4", "mpeg4", (576, 304)), ("H.264", "libx264", (1280, 720)):
            path = pan(Path(folder, f"{codec}.avi"), 500, size, codec)
            entrants = {
                "invfeat": lambda path=path: sample_motion([path]),
                "decoding to RGB": lambda path=path: decode(path, True),
                "decoding alone": lambda path=path: decode(path, False),
            }
            yield f"Motion sampling, a frame of {size[0]}x{size[1]} {name}", race(entrants, rounds=3, per=500)


if __name__ == "__main__":
    report("speed-cpu", [training, extraction, svm, capsules, invariance, motion], sys.argv[1:])
