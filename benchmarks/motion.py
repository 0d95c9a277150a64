"""The speed and memory of local capsules, beside OpenCV and scikit-image."""

import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from memory import cost
from PIL import Image
from sklearn.datasets import load_sample_images
from timing import pan, race, report

import invfeat
from invfeat.data.video import read_frames
from invfeat.experiments.motion_peers import corners, dis, ecc, farneback, phase_correlation
from invfeat.experiments.moving_scenes import shifts

MOTION = invfeat.load("motion")
TEMPLE = Image.fromarray(load_sample_images().images[0]).convert("L")


def pair(width, height):
    "Grey, from 0 to 1, and a few pixels apart."
    photo = np.asarray(TEMPLE.resize((width + 8, height + 8)), np.float32) / 255
    return photo[:height, :width].copy(), photo[3:-5, 5:-3].copy()


def flow():
    for width, height, repeat in (320, 240, 5), (741, 500, 3), (1920, 1080, 1):
        entrants = {"invfeat": MOTION.flow, "Farneback": farneback, "DIS": dis}
        pictures = [np.uint8(255 * picture) for picture in pair(width, height)]
        calls = {name: partial(method, *pictures) for name, method in entrants.items()}
        yield f"Flow, {width}x{height}", race(calls, repeat=repeat)


def estimate():
    scenes = shifts([np.asarray(TEMPLE) / 255], 200, np.random.default_rng(0))
    peers = {"phase correlation": phase_correlation, "ECC": partial(ecc, affine=False, levels=3, blur=1)}
    for job, (before, after), repeat in [
        ("A shift, among 200 pairs of 64x64", scenes[:2], 1),
        ("A shift, for one pair of 64x64", [pictures[:1] for pictures in scenes[:2]], 20),
        ("A shift, for one pair of 1920x1080", [picture[None] for picture in pair(1920, 1080)], 1),
    ]:

        def each(peer, before=before, after=after):
            return list(map(peer, before, after))

        calls = {"invfeat": partial(MOTION.estimate, before, after)}
        calls |= {name: partial(each, peer) for name, peer in peers.items()}
        yield job, race(calls, per=len(before), repeat=repeat)


def camera():
    "Decoding is included."
    with tempfile.TemporaryDirectory() as folder:
        for size, frames in ((320, 240), 200), ((1920, 1080), 40):
            clip = pan(Path(folder, "pan.mp4"), frames, size)

            def tracked_corners(clip=clip):
                greys = (np.asarray(Image.fromarray(frame).convert("L")) for frame in read_frames(clip))
                last = next(greys)
                for frame in greys:
                    corners(last, frame)
                    last = frame

            calls = {
                "invfeat": lambda clip=clip: deque(MOTION.track(clip), 0),
                "invfeat, frame by frame": lambda clip=clip: deque(MOTION.track(read_frames(clip)), 0),
                "OpenCV's corners": tracked_corners,
            }
            yield f"Camera motion, a frame of {size[0]}x{size[1]}", race(calls, rounds=3, per=frames)


def memory():
    costs = {}
    command = "from invfeat.cli import main; main(['motion', 'pan.mp4', '--out', 'motion.csv'])"
    with tempfile.TemporaryDirectory() as folder:
        for frames in 300, 3000:
            pan(Path(folder, "pan.mp4"), frames, (320, 240))
            costs |= cost(f"{frames:,} frames", command, folder=folder)
    yield "invfeat motion, 320x240", costs


if __name__ == "__main__":
    report("speed-motion", [flow, estimate, camera, memory], sys.argv[1:])
