"""What the benchmarks share: fair timing, test images, and the table of results."""

import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from peers import CapsuleLoop
from PIL import Image
from sklearn.datasets import load_sample_images

from invfeat.capsules.descent import make_optimiser, training_step
from invfeat.capsules.losses import training_loss
from invfeat.capsules.pairs import make_pairs
from invfeat.core.devices import pick_device
from invfeat.core.randomness import Randomness
from invfeat.experiments.runner import hardware, read_results, write_results
from invfeat.ops.products import affine
from invfeat.plots.report import Table

RESULTS = Path(__file__).parents[1] / "results"
VECTORS = torch.backends.cpu.get_cpu_capability()
RELEASE = "5b50371"


def unpack_release(folder):
    "Put the last release's package in the folder."
    archive = subprocess.check_output(["git", "-C", RESULTS.parent, "archive", RELEASE, "invfeat"])
    subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)


def released_model(name):
    "A shipped model that runs the last release's code."
    with tempfile.TemporaryDirectory() as folder, patch.dict(sys.modules):
        unpack_release(folder)
        for module in [each for each in sys.modules if each.startswith("invfeat")]:
            del sys.modules[module]
        with patch.object(sys, "path", [folder, *sys.path]):
            package = importlib.import_module("invfeat")
        assert Path(package.__file__).is_relative_to(folder)
        return package.load(name)


def _wait_for_gpu():
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def seconds(work):
    "Wall time of one call, including whatever it left running on a GPU."
    _wait_for_gpu()
    start = time.perf_counter()
    work()
    _wait_for_gpu()
    return time.perf_counter() - start


def race(entrants, rounds=5, per=1, repeat=1, pause=0.2):
    """Each entrant's typical time for a call, over `per`.

    They take turns, and each is compared with the first within a round, so that a slow spell hits all alike.
    """
    times = np.empty((rounds, len(entrants)))
    for turn in times:
        for place, work in enumerate(entrants.values()):
            time.sleep(pause)  # the last library's threads spin for a while before they sleep
            turn[place] = np.median([seconds(work) for _ in range(repeat)]) / per
    first = np.median(times[:, 0])
    relative_to_first = np.median(times / times[:, :1], axis=0)
    return dict(zip(entrants, (first * relative_to_first).tolist()))


def crops(n, side=32, seed=0):
    "Random squares of scikit-learn's two photos, (n, side, side, 3) uint8. Speed does not depend on what they show."
    random = np.random.default_rng(seed)
    photos = np.stack(load_sample_images().images)[:, ::2, ::2]
    windows = np.lib.stride_tricks.sliding_window_view(photos, (side, side), (1, 2))
    photo, top, left = (random.integers(extent, size=n) for extent in windows.shape[:3])
    return windows[photo, top, left].transpose(0, 2, 3, 1).copy()


def labels_for(features):
    "Ten classes that a linear classifier can partly learn from these features."
    random = Randomness(features.device, 0)
    standardised = (features - features.mean(0)) / features.std(0).clamp(min=1e-6)
    scores = standardised @ random.normal(features.shape[1], 10)
    noise = 0.5 * random.normal(*scores.shape)
    return (scores / scores.std(0) + noise).argmax(1)


def pan(path, frames, size, codec="mpeg4"):
    "Write a clip, at 25 frames a second, that pans to and fro across a photo."
    import av

    width, height = size
    photo = Image.fromarray(load_sample_images().images[0])
    wide = np.asarray(photo.resize((2 * width, height)))
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=25, width=width, height=height, bit_rate=5 * width * height)
        for step in range(frames):
            travelled = step * width // 150
            left = abs(travelled % (2 * width) - width)
            frame = av.VideoFrame.from_ndarray(wide[:, left : left + width].copy(), "rgb24")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def rbm_products(v, weight, h, steps):
    "The five dense matrix products of contrastive divergence."
    for _ in range(steps):
        affine(v, weight)  # up
        affine(h, weight.T)  # down
        affine(v, weight)  # up again
        affine(v.T, h)  # the data's statistics
        affine(v.T, h)  # the model's


def capsule_steps(model, steps):
    "Training steps of `model`, and of the same model as a loop over capsules, with the same loss and optimiser."
    images = torch.tensor(crops(100, 28)[:, None, ..., 0] / 255, dtype=torch.float32, device=pick_device())
    batched = model.set_params(n_iter=0).fit(images).module_
    looped = CapsuleLoop(batched)
    family = model.family
    pairs = make_pairs(images, family, Randomness(images.device, 0), model.border_, model.jitter)
    for consistency in 0, model.consistency:
        expected = training_loss(batched, pairs, family, consistency)
        torch.testing.assert_close(training_loss(looped, pairs, family, consistency), expected)

    def trainer(network):
        optimiser = make_optimiser(model.optimizer, network, model.learning_rate, steps=10_000)

        def train():
            for _ in range(steps):
                training_step(network, optimiser, pairs, family, model.consistency)

        return train

    return {"invfeat": trainer(batched), "a loop over capsules": trainer(looped)}


def report(name, benchmarks, only=()):
    "Run the benchmarks, or those named, then print and save the rows that they yield."
    rows = read_results(RESULTS, name) if only else {}
    for benchmark in benchmarks:
        if only and benchmark.__name__ not in only:
            continue
        for job, figures in benchmark():
            rounded = {key: float(f"{value:.4g}") for key, value in figures.items()}
            rows[job] = {"hardware": hardware(pick_device()), "result": rounded}
            first = next(iter(figures.values()))
            lines = [[f"  {key}", f"{value:.4g}", f"{value / first:.2f}"] for key, value in figures.items()]
            print(Table([job, "", "x first"], lines), flush=True)
            write_results(RESULTS, name, rows)
