"""Time each job beside its peer and its floor on a CUDA GPU, in seconds. Name benchmarks to run only those."""

import sys
import tempfile
from pathlib import Path

import peers
import torch
from timing import RESULTS, capsule_steps, crops, labels_for, race, report

import invfeat
from invfeat.classifier import evaluate
from invfeat.experiments import rbm_study, rbm_tuning
from invfeat.experiments.runner import Cell, Runner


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


def extraction():
    images = crops(60_000)
    on_gpu = torch.tensor(images, device="cuda")
    features = paper_features(epochs=5).fit(images)
    plain = peers.torch_extraction(features)
    torch.testing.assert_close(features.transform(on_gpu), plain(on_gpu), atol=2e-3, rtol=0)

    patches = torch.randn(1000 * 625, 192, device="cuda").half()  # those of 1,000 images
    weight = torch.randn(192, 1600, device="cuda").half()

    def products():
        for _ in range(60):
            torch.matmul(patches, weight)

    entrants = {
        "invfeat": lambda: features.transform(on_gpu),
        "invfeat, NumPy in and out": lambda: features.transform(images),
        "unfold, matmul and pool": lambda: plain(on_gpu),
        "the float16 products alone": products,
    }
    yield "Extract 60,000 32x32 images at 1,600 units", race(entrants, rounds=3)


def windows():
    images = torch.tensor(crops(60_000), device="cuda")
    plain = invfeat.load("cifar10").set_params(fused=False)
    fast = invfeat.load("cifar10").set_params(fused=True)
    # Squaring undoes the features' root, which magnifies errors near zero.
    few = images[:500]
    torch.testing.assert_close(fast.transform(few) ** 2, plain.transform(few) ** 2, atol=2e-3, rtol=0)
    entrants = {
        "invfeat": lambda: plain.transform(images),
        "invfeat, fused=True": lambda: fast.transform(images),
    }
    yield "Extract 60,000 32x32 images with the default features", race(entrants, rounds=3)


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

    def run(jobs):
        with tempfile.TemporaryDirectory() as folder:
            Runner("table1", Path(folder), jobs=jobs).run(cells)

    entrants = {"side by side": lambda: run(jobs=5), "in turn": lambda: run(jobs=1)}
    yield "Table I's five models from CIFAR-10", race(entrants, rounds=3)


if __name__ == "__main__":
    if torch.cuda.is_available():
        report("speed-gpu", [training, extraction, windows, svm, capsules, classifier, table1], sys.argv[1:])
    else:
        print("There is no CUDA GPU, so the GPU rows were not measured.")
