"""Peak memory, in MB, and seconds of each streaming job at its usual size and at ten times that."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import crops, pan, report

import invfeat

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
LIMITED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000, 1_500_000_000))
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


def larger_than_memory():
    "The system refuses the process more than 1.5 GB, and it writes nearly three times that."
    images = crops(5000)
    np.save(FOLDER / "images.npy", images)
    invfeat.load("cifar10").set_params(pool=8, stride=3).save(FOLDER / "wide")
    costs = cost("5,000 images", LIMITED + COMMAND, "extract wide images.npy --out wide.npy")
    written = np.load(FOLDER / "wide.npy", mmap_mode="r")
    np.testing.assert_allclose(
        written[::999], invfeat.load(FOLDER / "wide").transform(images[::999]), atol=1e-4
    )
    yield "invfeat extract, held to 1,500 MB", costs | {"MB written": written.nbytes / 1e6}


def invariance():
    costs = {}
    for count in 1000, 10_000:
        np.save(FOLDER / "images.npy", crops(count, 40))
        costs |= cost(f"{count:,} images", RESNET)
    yield "Invariance of ResNet-18", costs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        FOLDER = Path(scratch)
        report("memory", [video, files, larger_than_memory, invariance], sys.argv[1:])
