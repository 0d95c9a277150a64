"""Time each job beside its peer and its floor on a CUDA GPU, in seconds. Name benchmarks to run only those."""

import sys
import tempfile
from pathlib import Path

import peers
import torch
from timing import RESULTS, capsule_steps, crops, labels_for, race, report

import invfeat
from invfeat.experiments import rbm_study, rbm_tuning
from invfeat.experiments.runner import Cell, Runner


def training():
    rows = torch.randn(50_000, 192, device="cuda")

    def ours(**settings):
        return lambda: invfeat.RBM(1600, n_iter=300, random_state=0, **settings).fit(rows)

    times = race({"invfeat": ours(), "invfeat, topo2d": ours(method="topo2d")}, rounds=3)
    times |= race(
        {"invfeat, without Triton": lambda: invfeat.RBM(1600, n_iter=30, fused=False).fit(rows)}, 3, per=0.1
    )
    times |= race({"learnergy": peers.learnergy_rbm(rows[:10_000], 1600)}, rounds=3, per=1 / 1500)
    yield "Train 1,600 units for 300 epochs of 50,000 patches", times


def extraction():
    images = crops(60_000)
    on_gpu = torch.tensor(images, device="cuda")
    features = invfeat.PatchFeatures(
        invfeat.RBM(1600, n_iter=5), patch_size=8, encoder="sigmoid", random_state=0
    ).fit(images)
    plain = peers.torch_extraction(features)
    torch.testing.assert_close(features.transform(on_gpu), plain(on_gpu), atol=2e-3, rtol=0)
    patches, weight = (
        torch.randn(625_000, 192, device="cuda").half(),
        torch.randn(192, 1600, device="cuda").half(),
    )
    entrants = {
        "invfeat": lambda: features.transform(on_gpu),
        "invfeat, NumPy in and out": lambda: features.transform(images),
        "unfold, matmul and pool": lambda: plain(on_gpu),
        "the float16 products alone": lambda: [(patches @ weight).shape for _ in range(60)],
    }
    yield "Extract 60,000 32x32 images at 1,600 units", race(entrants, rounds=3)


def windows():
    images = torch.tensor(crops(60_000), device="cuda")
    plain, fast = (invfeat.load("cifar10").set_params(fused=fused) for fused in (False, True))
    torch.testing.assert_close(
        fast.transform(images[:500]) ** 2, plain.transform(images[:500]) ** 2, atol=2e-3, rtol=0
    )
    entrants = {
        "invfeat": lambda: plain.transform(images),
        "invfeat, fused=True": lambda: fast.transform(images),
    }
    yield "Extract 60,000 32x32 images with the default features", race(entrants, rounds=3)


def svm():
    images = torch.tensor(crops(50_000), device="cuda")
    x = invfeat.PatchFeatures(
        invfeat.RBM(1600, n_iter=20), patch_size=8, encoder="sigmoid", random_state=0
    ).fit_transform(images)
    y = labels_for(x)
    entrants = {
        "invfeat": lambda: invfeat.LinearSVM(30).fit(x, y),
        "invfeat, choosing C": lambda: invfeat.LinearSVM().fit(x, y),
    }
    yield "SVM on 50,000 x 6,400, one C", race(entrants, rounds=3)


def capsules():
    images = torch.tensor(crops(60_000, 28)[..., 0], device="cuda")
    times = race(
        {"invfeat": lambda: invfeat.TransformingAutoencoder(n_iter=10).fit(images)}, rounds=3, per=10
    )
    loop = capsule_steps(invfeat.TransformingAutoencoder(), 30)["a loop over capsules"]
    yield (
        "A capsule epoch on 60,000 28x28 images",
        times | race({"a loop over capsules": loop}, rounds=3, per=30 / 600),
    )


def table1():
    "Needs CIFAR-10 and STL-10."
    tuned = rbm_tuning.tune(Runner("tune", RESULTS))
    cells = [
        Cell(name, rbm_study.accuracy, settings | {"test_on": rbm_study.BOTH})
        for name, settings in tuned.items()
        if name != "temporal"
    ]

    def run(jobs):
        with tempfile.TemporaryDirectory() as folder:
            Runner("table1", Path(folder), jobs=jobs).run(cells)

    yield (
        "Table I's five models from CIFAR-10",
        race({"side by side": lambda: run(5), "in turn": lambda: run(1)}, rounds=3),
    )


if __name__ == "__main__":
    if torch.cuda.is_available():
        report("speed-gpu", [training, extraction, windows, svm, capsules, table1], sys.argv[1:])
    else:
        print("There is no CUDA GPU, so the GPU rows were not measured.")
