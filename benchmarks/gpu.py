"""Time each job beside its peer and its floor on a CUDA GPU, in seconds. Name benchmarks to run only those."""

import copy
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import peers
import torch
import torchvision
from timing import RESULTS, capsule_steps, crops, labels_for, race, report
from torch.nn import functional

import invfeat
from invfeat.classifier import evaluate
from invfeat.experiments import rbm_study, rbm_tuning
from invfeat.experiments.runner import Cell, Runner
from invfeat.metrics.steps import steps_for


def paper_features(epochs):
    rbm = invfeat.RBM(1600, n_iter=epochs)
    return invfeat.PatchFeatures(rbm, patch_size=8, encoder="sigmoid", random_state=0)


def training():
    rows = torch.randn(50_000, 192, device="cuda")

    def ours(epochs=300, **settings):
        return lambda: invfeat.RBM(1600, n_iter=epochs, random_state=0, **settings).fit(rows)

    times = race({"invfeat": ours(), "invfeat, topo2d": ours(method="topo2d")}, rounds=3)
    # The slower entrants do a share of the job: 30 epochs, and one epoch of a fifth of the rows.
    times |= race({"invfeat, without Triton": ours(30, fused=False)}, rounds=3, per=30 / 300)
    times |= race({"learnergy": peers.learnergy_rbm(rows[:10_000], 1600)}, rounds=3, per=1 / (5 * 300))
    yield "Train 1,600 units for 300 epochs of 50,000 patches", times


def extraction_race(features):
    images = crops(60_000)
    on_gpu = torch.tensor(images, device="cuda")
    plain = peers.torch_extraction(features)
    exact = copy.copy(features).set_params(fused=False)
    # This undoes the features' root, which magnifies errors near zero.
    ours, theirs = (each(on_gpu) ** (1 / features.module_.power) for each in (features.transform, plain))
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=5e-3)

    length, units = features.module_.code.weight.shape
    length += -length % 8
    positions = (33 - features.patch_size) ** 2
    patches = torch.randn(1000 * positions, length, device="cuda").half()  # those of 1,000 images
    weight = torch.randn(length, units, device="cuda").half()

    def products():
        for _ in range(60):
            torch.matmul(patches, weight)

    entrants = {
        "invfeat": lambda: features.transform(on_gpu),
        "invfeat, NumPy in and out": lambda: features.transform(images),
        "invfeat, without Triton": lambda: exact.transform(on_gpu),
        "unfold, matmul and pool": lambda: plain(on_gpu),
        "the float16 products alone": products,
    }
    return race(entrants, rounds=3, pause=0)


def extraction():
    yield "Extract 60,000 32x32 images with the default features", extraction_race(invfeat.load("cifar10"))
    paper = paper_features(epochs=5).fit(crops(10_000))
    yield "The same with the paper's sigmoid and quadrants", extraction_race(paper)


def stack():
    images = torch.tensor(crops(60_000), device="cuda")
    features = invfeat.StackedFeatures(random_state=0).fit(images)
    one_layer = invfeat.load("cifar10").set_params(fused=False)
    entrants = {
        "extract": lambda: features.transform(images),
        "learn": lambda: invfeat.StackedFeatures(random_state=0).fit(images),
        "extract one layer, in float32 too": lambda: one_layer.transform(images),
    }
    yield "The default stack on 60,000 32x32 images", race(entrants, rounds=3, pause=0)


def motion():
    models = {device: invfeat.load("motion", device) for device in ("cuda", "cpu")}
    small = crops(2000, 72)
    large = np.kron(crops(1, 200)[0], np.ones((6, 10, 1), np.uint8))
    for job, method, pair in [
        ("A shift, for 2,000 pairs of 64x64", "estimate", (small[:, :64, :64], small[:, 3:67, 5:69])),
        ("Flow, 1920x1080", "flow", (large[:1080, :1920], large[3:1083, 5:1925])),
    ]:
        on_gpu, on_cpu = (partial(getattr(model, method), *pair) for model in models.values())
        yield job, race({"invfeat": on_gpu, "invfeat, on the CPU": on_cpu}, rounds=3, pause=0)


def audit():
    network = torchvision.models.resnet18().eval().cuda()
    pictures = functional.interpolate(torch.tensor(crops(200, 200)).permute(0, 3, 1, 2) / 255, 224)
    versions = 1 + len(steps_for(None, 224, is_colour=True))

    @torch.no_grad()
    def bare():
        for batch in pictures.cuda().split(100) * versions:
            network(batch)

    entrants = {"audit": lambda: invfeat.audit(network, pictures, size=224), "forward passes alone": bare}
    yield "Every change, 200 images, ResNet-18 at 224x224", race(entrants, rounds=3, pause=0)


def svm():
    images = torch.tensor(crops(50_000), device="cuda")
    x = paper_features(epochs=20).fit_transform(images)
    y = labels_for(x)
    entrants = {
        "invfeat": lambda: invfeat.LinearSVM(30).fit(x, y),
        "invfeat, choosing C": lambda: invfeat.LinearSVM().fit(x, y),
    }
    yield "SVM on 50,000 x 6,400, one C", race(entrants, rounds=3)


def capsules():
    images = torch.tensor(crops(60_000, 28)[..., 0], device="cuda")

    def ten_epochs():
        invfeat.TransformingAutoencoder(n_iter=10).fit(images)

    times = race({"invfeat": ten_epochs}, rounds=3, per=10)
    # The loop takes 30 of an epoch's 600 steps.
    loop = capsule_steps(invfeat.TransformingAutoencoder(), 30)["a loop over capsules"]
    times |= race({"a loop over capsules": loop}, rounds=3, per=30 / 600)
    yield "A capsule epoch on 60,000 28x28 images", times


def classifier():
    "Needs CIFAR-10."
    data = invfeat.load_dataset("cifar10")
    outcomes = []
    times = race({"invfeat": lambda: outcomes.append(evaluate(invfeat.ImageClassifier(), data))}, rounds=3)
    assert outcomes[0].accuracy >= 85.5
    yield "ImageClassifier() on CIFAR-10", times


def table1():
    "Needs CIFAR-10 and STL-10."
    cells = []
    for method, settings in rbm_tuning.tune(Runner("tune", RESULTS)).items():
        if method != "temporal":
            cells.append(Cell(method, rbm_study.accuracy, settings | {"test_on": rbm_study.BOTH}))

    def run():
        with tempfile.TemporaryDirectory() as folder:
            Runner("table1", Path(folder), jobs=len(cells)).run(cells)

    yield "Table I's five models from CIFAR-10, side by side", race({"invfeat": run}, rounds=1)


if __name__ == "__main__":
    if torch.cuda.is_available():
        benchmarks = [training, extraction, stack, svm, capsules, motion, audit, classifier, table1]
        report("speed-gpu", benchmarks, sys.argv[1:])
    else:
        print("There is no CUDA GPU, so the GPU rows were not measured.")
