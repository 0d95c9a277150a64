"""Seconds for sizes and settings that nothing was tuned on, through Python and the command line."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import peers
import torch
from PIL import Image
from sklearn.datasets import load_sample_image
from sklearn.svm import LinearSVC
from timing import crops, labels_for, pan, race, rbm_products, report

import invfeat
from invfeat.capsule_checks import diagnose
from invfeat.ops.products import affine
from invfeat.proposals.binary_codes import nearest
from invfeat.proposals.parts import find_parts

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
        tile = torch.randn(min(patches, 2**20 // max(weight.shape)), len(weight))

        def floor(tile=tile, weight=weight, patches=patches):
            for start in range(0, patches, len(tile)):
                affine(tile[: patches - start], weight)

        yield (
            f"Extract {name}",
            race({"invfeat": lambda m=model, x=images: m.transform(x), "its matrix product": floor}, 3),
        )


def rbm():
    for inputs, units, visible in (147, 64, "gaussian"), (147, 4000, "gaussian"), (784, 256, "binary"):
        rows, weight, h = torch.rand(10_000, inputs), torch.randn(inputs, units), torch.rand(100, units)
        model = invfeat.RBM(units, n_iter=1, visible=visible)
        entrants = {
            "invfeat": partial(model.fit, rows),
            "five matrix products": partial(rbm_products, rows[:100], weight, h, 100),
        }
        yield f"RBM step, {inputs} {visible} inputs x {units:,}", race(entrants, per=100)
    for count in 1, 10_000:
        some, theirs = rows[:count].numpy(), peers.as_sklearn(model)
        np.testing.assert_allclose(model.transform(some), theirs.transform(some), atol=1e-5)
        entrants = {
            "invfeat": partial(model.transform, some),
            "scikit-learn": partial(theirs.transform, some),
        }
        yield f"RBM.transform, {count:,} x 784", race(entrants, repeat=10)


def classifiers():
    x = torch.tensor(features(16).transform(crops(5000)))
    y = labels_for(x).numpy()
    for count in 100, 5000:
        rows, labels = ((x - x.mean(0)) / x.std(0))[:count].numpy(), y[:count]
        entrants = {
            "invfeat": partial(invfeat.LinearSVM(30).fit, rows, labels),
            "invfeat, choosing C": partial(invfeat.LinearSVM().fit, rows, labels),
            "LinearSVC": partial(LinearSVC(C=30 / count, dual=False).fit, rows, labels),
        }
        ours, theirs = (entrants[name]().predict(rows) for name in ("invfeat", "LinearSVC"))
        assert np.mean(ours == theirs) >= 0.98
        yield f"SVM on {count:,} x 128", race(entrants, 3)
    classifier = invfeat.ImageClassifier(invfeat.load("cifar10"), invfeat.LinearSVM(30)).fit(
        crops(100), y[:100]
    )
    for count in 1, 200:
        images = crops(count)
        entrants = {
            "invfeat": partial(classifier.predict, images),
            "their features": partial(classifier.features_.transform, images),
        }
        yield f"Label {count} with ImageClassifier", race(entrants)


def capsules():
    model = invfeat.load("mnist-capsules")
    for count in 1, 5000:
        images = crops(count, 28)[..., 0]
        pixels, gated = torch.rand(count, 784), invfeat.GatedRBM(n_iter=1).fit(crops(100, 28)[..., 0])
        entrants = {
            "encode": partial(model.encode, images),
            "its first matrix product": partial(affine, pixels, model.module_.weights[0].detach().flatten(1)),
            "generate": partial(model.generate, images, (1, 1)),
            "estimate": partial(model.estimate, images, images),
            "analogy": partial(model.analogy, images, images, images),
            "GatedRBM.encode": partial(gated.encode, images, images),
            "GatedRBM.analogy": partial(gated.analogy, images, images, images),
        }
        yield f"Capsules and the gated RBM, {count:,} x 28x28", race(entrants, repeat=1 if count > 1 else 20)
    clips, codes = (
        images.reshape(500, 10, 28, 28),
        np.random.default_rng(0).integers(256, size=(10**6, 4), dtype="u1"),
    )
    hasher, (presence, pose) = invfeat.ClipHasher(model).fit(clips), model.encode(images)
    entrants = {
        "encode": partial(model.encode, images),
        "track": lambda: list(invfeat.track(model, images)),
        "ClipHasher.transform, ten to a clip": partial(hasher.transform, clips),
        "WholeCapsules.fit": partial(invfeat.WholeCapsules().fit, presence, pose),
        "find_parts, as many windows": partial(find_parts, model, images[:3], crops(50, 37)[..., 0]),
        "diagnose": partial(diagnose, model, images),
        "equivariance": partial(invfeat.equivariance, model, images, "translation"),
        "GatedRBM.fit, an epoch": partial(gated.fit, images),
        "nearest, 10 of a million codes": partial(nearest, codes[:10], codes),
    }
    yield "Built on capsules, 5,000 x 28x28", race(entrants, 3)


def files():
    model = invfeat.load("mnist-capsules")
    with tempfile.TemporaryDirectory() as scratch:
        for width, height in (64, 64), (576, 304):
            clip, packed = pan(Path(scratch, "clip.avi"), 30, (width, height)), Path(scratch, "clip.ivc")
            entrants = {
                "compress": partial(invfeat.compress, model, clip, packed),
                "decompress": lambda packed=packed: list(invfeat.decompress(model, packed)),
            }
            yield f"A frame of {width}x{height} video", race(entrants, 3, per=30)
        PHOTO.resize((4000, 3000)).save(photo := Path(scratch, "photo.jpg"), quality=90)
        entrants = {
            "read_image": partial(invfeat.read_image, photo),
            "Pillow": lambda: np.asarray(Image.open(photo)),
        }
        yield "A 12-megapixel JPEG", race(entrants)
        entrants = {
            "save": partial(model.save, Path(scratch, "model")),
            "load": partial(invfeat.load, Path(scratch, "model")),
        }
        yield "The default capsule model's file", race(entrants)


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
        small, clip = folder / "small.npz", pan(folder / "clip.avi", 100, (64, 64))
        np.savez(small, x_train=crops(1000), y_train=np.arange(1000) % 10)
        entrants = {
            "--help": command("--help"),
            "extract, one 12-megapixel JPEG": command(
                "extract", model, folder / "phone" / "0.jpg", "--out", folder / "x.npy"
            ),
            "extract, twenty of them": command("extract", model, folder / "phone", "--out", folder / "x.npy"),
            "invariance, line segments": command("invariance", model),
            "train, 1,000 32x32 images, one epoch": command(
                "train", small, "--epochs", 1, "--out", folder / "new"
            ),
            "classify, the same": command("classify", model, small, "--save", folder / "classifier"),
            "predict, the same": command("predict", folder / "classifier", small),
            "capsules, the same, one epoch": command(
                "capsules", small, "--epochs", 1, "--out", folder / "new"
            ),
            "compress, 100 64x64 frames": command(
                "compress", "mnist-capsules", clip, "--out", folder / "x.ivc"
            ),
            "decompress, the same": command(
                "decompress", "mnist-capsules", folder / "x.ivc", "--out", folder / "x.mkv"
            ),
            "importing torch and scikit-learn": lambda: subprocess.run(
                [sys.executable, "-c", "import torch, sklearn.base"]
            ),
        }
        yield "The command line", race(entrants, 3) | race({"demo": command("demo", "--out", folder)}, 1)


if __name__ == "__main__":
    report("speed-breadth", [extraction, rbm, classifiers, capsules, files, commands], sys.argv[1:])
