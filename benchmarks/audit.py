"""What an audit costs: beside the network's own forward passes, in memory, and beside `tmeasures`.

`make bench` installs `tmeasures`, without its requirements, whose stubs for NumPy would mislead mypy.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torchvision
from memory import cost
from timing import crops, race, report
from torchvision.transforms.v2.functional import adjust_brightness

import invfeat
from invfeat.core.devices import pick_device
from invfeat.experiments.aliasing import LAYERS, small_network
from invfeat.metrics.steps import steps_for

DEVICE = pick_device()
STAGES = ["layer1", "layer2", "layer3", "layer4", "fc"]
FACTORS = [0.5, 0.75, 1.25, 1.5]
AUDIT = """
import numpy, invfeat
from invfeat.experiments.aliasing import small_network
images = numpy.load("images.npy", mmap_mode="r")
invfeat.audit(small_network(False, 0), images, under={"shift": [1]}, max_images=len(images))
"""


def resnet():
    torch.manual_seed(0)
    return torchvision.models.resnet18().eval().to(DEVICE)


def small():
    return small_network(antialiased=False, seed=0).eval().to(DEVICE)


def photos(count, side):
    "(count, 3, side, side), from 0 to 1."
    pictures = torch.from_numpy(crops(count, min(side, 200))).permute(0, 3, 1, 2) / 255
    return torch.nn.functional.interpolate(pictures, side, mode="bilinear").contiguous()


def share():
    "A whole default audit, and bare forward passes over as many pictures as it must show, in batches like its own."
    for name, network, pictures, batch_size, rounds in [
        ("ResNet-18 at 224x224", resnet(), photos(20, 224), 5, 3),
        ("ResNet-18 at 224x224", resnet(), photos(100, 224), 5, 2),
        ("a small network at 32x32", small(), photos(200, 32), 100, 3),
    ]:
        side = pictures.shape[-1]
        versions = 1 + len(steps_for(None, side, is_colour=True))

        def bare(network=network, pictures=pictures, versions=versions, batch_size=batch_size):
            with torch.no_grad():
                for batch in pictures.to(DEVICE).split(batch_size) * versions:
                    network(batch)

        bare(versions=1)  # neither side pays for the first call
        invfeat.audit(small(), pictures[:2], size=32)
        whole = partial(invfeat.audit, network, pictures, size=side)
        times = race({"audit": whole, "forward passes alone": bare}, rounds)
        yield f"Every change, {len(pictures)} images, {name}", times


def memory(counts=(1000, 10_000)):
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in counts:
            np.save(Path(folder, "images.npy"), crops(count))
            costs |= cost(f"{count:,} images", AUDIT, folder=folder)
    yield "Memory of a small network's audit", costs


def brighten(pictures, factor):
    return adjust_brightness(pictures, factor)


def tmeasures_entrants(network, layers, pictures, batch_size):
    "Its measure that, like an audit's, is relative to the spread between images; and that measure's numerator."
    from tmeasures import pytorch as tm

    class Layers(tm.ActivationsModule):
        def activation_names(self):
            return layers

        def forward_activations(self, batch):
            outputs = []
            hooks = [
                network.get_submodule(name).register_forward_hook(lambda _, x, y: outputs.append(y))
                for name in layers
            ]
            network(batch)
            for hook in hooks:
                hook.remove()
            return outputs

    changes = [lambda picture: picture, *(partial(brighten, factor=factor) for factor in FACTORS)]
    options = tm.PyTorchMeasureOptions(batch_size, verbose=False, model_device=DEVICE, measure_device=DEVICE)
    arguments = pictures, changes, Layers(), options
    return {
        "tmeasures, normalized variance": partial(tm.NormalizedVarianceInvariance().eval, *arguments),
        "tmeasures, unnormalized": partial(tm.TransformationVarianceInvariance().eval, *arguments),
    }


def peer(large=100, many=500):
    "The same network, layers, images and four changes of brightness."
    for name, network, layers, pictures, batch_size, rounds in [
        ("ResNet-18 at 224x224", resnet(), STAGES, photos(large, 224), 8, 1),
        ("a small network at 32x32", small(), LAYERS, photos(many, 32), 128, 3),
    ]:
        options = {"under": {brighten: FACTORS}, "layers": layers, "max_images": len(pictures)}
        ours = partial(invfeat.audit, network, pictures, size=pictures.shape[-1], **options)
        entrants = {"invfeat": ours} | tmeasures_entrants(network, layers, pictures, batch_size)
        yield f"Brightness, {len(pictures)} images, {name}", race(entrants, rounds)


if __name__ == "__main__":
    report("speed-audit", [share, memory, peer], sys.argv[1:])
