"""Peak memory, in MB, and seconds of each streaming job at its usual size and at ten times that."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import crops, pan, report

# Each job is a program that ends by printing VmHWM, its own peak. getrusage would mix that up with its
# parent's, and it is gone once the process ends, which is why commands do not run as `python -m invfeat`.
PRINT_PEAK = """
for line in open("/proc/self/status"):
    if line.startswith("VmHWM"):
        print(line.split()[1])
"""
COMMAND = """
from invfeat.cli import main
main()
"""
RESNET = """
import numpy, invfeat, torchvision
images = numpy.load("images.npy", mmap_mode="r")
invfeat.invariance(torchvision.models.resnet18(), images, "rotation", limit=10)
"""


def cost(label, code, arguments="", folder=None):
    program = [sys.executable, "-c", code + PRINT_PEAK, *arguments.split()]
    start = time.perf_counter()
    printed = subprocess.run(program, cwd=folder or FOLDER, capture_output=True, check=True).stdout
    seconds = time.perf_counter() - start
    kilobytes = int(printed.split()[-1])
    return {f"MB, {label}": kilobytes / 1000, f"seconds, {label}": seconds}


def video():
    costs = {}
    for minutes in 1, 10:
        pan(FOLDER / "clip.avi", minutes * 60 * 25, (576, 304))
        arguments = "train clip.avi --method temporal --hidden 100 --epochs 2 --out model"
        costs |= cost(f"{minutes} min", COMMAND, arguments)
    yield "invfeat train on a clip", costs


def files():
    training = {}
    extraction = {}
    for count in 2000, 20_000:
        name = f"images-{count}"
        (FOLDER / name).mkdir()
        for index, image in enumerate(crops(count)):
            Image.fromarray(image).save(FOLDER / name / f"{index}.jpg")
        label = f"{count:,} files"
        training |= cost(label, COMMAND, f"train {name} --epochs 1 --out model")
        extraction |= cost(label, COMMAND, f"extract model {name} --out x.npy")
    extraction["MB written"] = (FOLDER / "x.npy").stat().st_size / 1e6
    yield "invfeat train on a folder", training
    yield "invfeat extract on a folder", extraction


def invariance():
    costs = {}
    for count in 1000, 10_000:
        np.save(FOLDER / "images.npy", crops(count, 40))
        costs |= cost(f"{count:,} images", RESNET)
    yield "Invariance of ResNet-18", costs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        FOLDER = Path(scratch)
        report("memory", [video, files, invariance], sys.argv[1:])
