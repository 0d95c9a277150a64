"""Whole jobs from a cold start, each beside the last release or a pretrained network. They need INVFEAT_DATA."""

import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from timing import report, unpack_release

from invfeat.core.devices import pick_device
from invfeat.data.sources import data_folder
from invfeat.experiments.feature_peers import peer_scores
from invfeat.experiments.main_job import run_watched


def figures(name, accuracy, seconds):
    return {f"seconds, {name}": seconds, f"accuracy, {name}": accuracy}


def classify(name, *arguments):
    outcome, cost = run_watched("classify", *arguments)
    return figures(name, outcome["accuracy"], cost["seconds"])


def released(data):
    "Its two commands, with no settings. `python -m` finds the package in the working folder first."
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        unpack_release(folder)
        Path("invfeat/__main__.py").write_text("from invfeat.cli import main\n\nmain()\n")
        _, training = run_watched("train", data, "--out", "model")
        outcome, classifying = run_watched("classify", "model", data)
    return figures("the last release", outcome["accuracy"], training["seconds"] + classifying["seconds"])


def cifar10():
    found = classify("quick", "cifar10", "--effort", "quick")
    found |= classify("the default", "cifar10")
    yield "CIFAR-10", found | released("cifar10")


def eurosat():
    found = classify("the default", data_folder() / "eurosat")
    start = time.perf_counter()
    (accuracy,) = peer_scores(0, pick_device(), "resnet18", "eurosat", seeds=1)["eurosat"]["accuracies"]
    yield "EuroSAT", found | figures("ResNet-18 and the SVM", accuracy, time.perf_counter() - start)


if __name__ == "__main__":
    report("speed-jobs", [cifar10, eurosat], sys.argv[1:])
