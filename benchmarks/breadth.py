"""Seconds for sizes and settings that nothing was tuned on, through Python and the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_sample_image
from timing import crops, race, report

import invfeat
from invfeat.kernels import affine

PHOTO = Image.fromarray(load_sample_image("china.jpg"))


def features(units=1600, images=None, **settings):
    model = invfeat.PatchFeatures(invfeat.RBM(units, n_iter=1), n_patches=5000, random_state=0, **settings)
    return model.fit(crops(100) if images is None else images)


def extraction():
    grey, large = crops(300, 28)[..., 0], np.asarray(PHOTO.resize((1000, 1000)))[None]
    cases = {
        "one 32x32 image": (features(), crops(1)),
        "300 grey 28x28 images": (features(images=grey), grey),
        "30 96x96 images": (features(), crops(30, 96)),
        "a megapixel, not reduced": (features(max_side=None), large),
        "300 images, 64 units": (features(64), crops(300)),
        "100 images, 4,000 units": (features(4000), crops(100)),
        **{
            f"300 images, {encoder}": (features(encoder=encoder), crops(300))
            for encoder in ("soft", "sigmoid", "triangle")
        },
    }
    for name, (model, images) in cases.items():
        weight, patches = (
            model.module_.code.weight,
            len(images) * (images.shape[1] - model.patch_size + 1) ** 2,
        )
        tile = torch.randn(min(patches, 2**21 // max(weight.shape)), len(weight))

        def floor(tile=tile, weight=weight, patches=patches):
            for start in range(0, patches, len(tile)):
                affine(tile[: patches - start], weight)

        yield (
            f"Extract {name}",
            race({"invfeat": lambda m=model, x=images: m.transform(x), "its matrix product": floor}, 3),
        )


def commands():
    def command(*arguments):
        program = [Path(sys.executable).with_name("invfeat"), *map(str, arguments)]
        return lambda: subprocess.run(program, capture_output=True, check=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch), Path(scratch, "model")
        features().save(model)
        (folder / "phone").mkdir()
        photo = PHOTO.resize((4000, 3000))
        for index in range(20):
            photo.save(folder / "phone" / f"{index}.jpg", quality=90)
        entrants = {
            "--help": command("--help"),
            "extract, one 12-megapixel JPEG": command(
                "extract", model, folder / "phone" / "0.jpg", "--out", folder / "x.npy"
            ),
            "extract, twenty of them": command("extract", model, folder / "phone", "--out", folder / "x.npy"),
            "invariance, line segments": command("invariance", model),
            "importing torch and scikit-learn": lambda: subprocess.run(
                [sys.executable, "-c", "import torch, sklearn.base"]
            ),
        }
        yield "The command line", race(entrants, 2) | race({"demo": command("demo", "--out", folder)}, 1)


if __name__ == "__main__":
    report("speed-breadth", [extraction, commands], sys.argv[1:])
