"""What the benchmarks share: fair timing, test images, and the table of results."""

import copy
import time
from pathlib import Path

import numpy as np
import torch
from peers import CapsuleLoop
from PIL import Image
from sklearn.datasets import load_sample_images

from invfeat.core.devices import pick_device
from invfeat.core.randomness import Randomness
from invfeat.experiments.runner import hardware, read_results, write_results
from invfeat.ops.products import affine
from invfeat.plots.report import Table

RESULTS = Path(__file__).parents[1] / "results"


def seconds(work):
    "Wall time of one call, including whatever it left running on a GPU."
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    start = time.perf_counter()
    work()
    wait()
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
    return dict(zip(entrants, (np.median(times[:, 0]) * np.median(times / times[:, :1], 0)).tolist()))


def crops(n, side=32, seed=0):
    "Random squares of scikit-learn's two photos, (n, side, side, 3) uint8. Speed does not depend on what they show."
    random, photos = np.random.default_rng(seed), np.stack(load_sample_images().images)[:, ::2, ::2]
    windows = np.lib.stride_tricks.sliding_window_view(photos, (side, side), (1, 2))
    return (
        windows[tuple(random.integers(extent, size=n) for extent in windows.shape[:3])]
        .transpose(0, 2, 3, 1)
        .copy()
    )


def labels_for(features):
    "Ten classes that a linear classifier can partly learn from these features."
    random = Randomness(features.device, 0)
    scores = (
        (features - features.mean(0)) / features.std(0).clamp(min=1e-6) @ random.normal(features.shape[1], 10)
    )
    return (scores / scores.std(0) + 0.5 * random.normal(*scores.shape)).argmax(1)


def pan(path, frames, size, codec="mpeg4"):
    "Write a clip, at 25 frames a second, that pans to and fro across a photo."
    import av

    (width, height), photo = size, Image.fromarray(load_sample_images().images[0])
    wide = np.asarray(photo.resize((2 * width, height)))
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=25, width=width, height=height, bit_rate=5 * width * height)
        for step in range(frames):
            left = abs(step * width // 150 % (2 * width) - width)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(wide[:, left : left + width].copy(), "rgb24")))
        file.mux(stream.encode())
    return path


def rbm_products(v, weight, h, steps):
    "The five dense matrix products of contrastive divergence."
    for _ in range(steps):
        affine(v, weight), affine(h, weight.T), affine(v, weight), affine(v.T, h), affine(v.T, h)


def capsule_steps(model, steps):
    "Training steps of `model`, and of the same model as a loop over capsules, with the same loss and optimiser."
    images = torch.tensor(crops(100, 28)[:, None, ..., 0] / 255, dtype=torch.float32, device=pick_device())
    random = Randomness(images.device, 0)
    model.set_params(n_iter=0).fit(images).set_params(n_iter=10_000)
    model.adam_ = None
    looped, pairs = copy.deepcopy(model), model._pairs(images, random)
    looped.module_ = CapsuleLoop(model.module_)
    torch.testing.assert_close(looped._losses(pairs, model.family), model._losses(pairs, model.family))

    def train(step):
        return torch.no_grad()(lambda: [step(pairs) for _ in range(steps)])

    return {
        "invfeat": train(model._make_epochs(images, random).step),
        "a loop over capsules": train(looped._make_epochs(images, random).step),
    }


def report(name, benchmarks, only=()):
    "Run the benchmarks, or those named, then print and save the rows that they yield."
    rows = read_results(RESULTS, name) if only else {}
    for benchmark in benchmarks:
        if only and benchmark.__name__ not in only:
            continue
        for job, figures in benchmark():
            rows[job] = {
                "hardware": hardware(pick_device()),
                "result": {key: float(f"{value:.4g}") for key, value in figures.items()},
            }
            first = next(iter(figures.values()))
            print(
                Table(
                    [job, "", "x first"],
                    [[f"  {key}", f"{value:.4g}", f"{value / first:.2f}"] for key, value in figures.items()],
                ),
                flush=True,
            )
            write_results(RESULTS, name, rows)
