"""Seconds for sizes and settings that nothing was tuned on, through Python and the command line."""

import subprocess
import sys
import tempfile
from dataclasses import replace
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
from invfeat.core.devices import CPU
from invfeat.data.file_checks import forget_checks
from invfeat.data.images import as_images
from invfeat.data.scale import PixelScale
from invfeat.ops.products import affine
from invfeat.proposals.binary_codes import nearest
from invfeat.proposals.parts import find_parts

PHOTO = Image.fromarray(load_sample_image("china.jpg"))


def features(units=1600, images=None, **settings):
    model = invfeat.PatchFeatures(invfeat.RBM(units, n_iter=1), n_patches=5000, random_state=0, **settings)
    return model.fit(crops(100) if images is None else images)


def extraction_products(model, images):
    "The one matrix product that extraction needs, in tiles that fit the cache."
    weight = model.module_.code.weight
    patches = len(images) * (images.shape[1] - model.patch_size + 1) ** 2
    tile = torch.randn(min(patches, 2**20 // max(weight.shape)), len(weight))

    def products():
        for start in range(0, patches, len(tile)):
            affine(tile[: patches - start], weight)

    return products


def extraction():
    grey = crops(300, 28)[..., 0]
    large = np.asarray(PHOTO.resize((1000, 1000)))[None]
    cases = {
        "one 32x32 image": (features(), crops(1)),
        "300 grey 28x28 images": (features(images=grey), grey),
        "30 96x96 images": (features(), crops(30, 96)),
        "a megapixel, not reduced": (features(max_side=None), large),
        "300 images, 64 units": (features(64), crops(300)),
        "100 images, 4,000 units": (features(4000), crops(100)),
    }
    for encoder in "soft", "sigmoid", "triangle":
        cases[f"300 images, {encoder}"] = (features(encoder=encoder), crops(300))
    for name, (model, images) in cases.items():
        entrants = {
            "invfeat": partial(model.transform, images),
            "its matrix product": extraction_products(model, images),
        }
        yield f"Extract {name}", race(entrants, rounds=3)


def rbm():
    for inputs, units, visible in (147, 64, "gaussian"), (147, 4000, "gaussian"), (784, 256, "binary"):
        rows = torch.rand(10_000, inputs)
        weight = torch.randn(inputs, units)
        hidden = torch.rand(100, units)
        model = invfeat.RBM(units, n_iter=1, visible=visible)
        entrants = {
            "invfeat": partial(model.fit, rows),
            "five matrix products": partial(rbm_products, rows[:100], weight, hidden, 100),
        }
        yield f"RBM step, {inputs} {visible} inputs x {units:,}", race(entrants, per=100)

    theirs = peers.as_sklearn(model)  # the last one, which is binary like theirs
    for count in 1, 10_000:
        some = rows[:count].numpy()
        np.testing.assert_allclose(model.transform(some), theirs.transform(some), atol=1e-5)
        entrants = {
            "invfeat": partial(model.transform, some),
            "scikit-learn": partial(theirs.transform, some),
        }
        yield f"RBM.transform, {count:,} x 784", race(entrants, repeat=10)


def classifiers():
    x = torch.tensor(features(16).transform(crops(5000)))
    y = labels_for(x).numpy()
    standard = ((x - x.mean(0)) / x.std(0)).numpy()
    for count in 100, 5000:
        rows = standard[:count]
        labels = y[:count]
        ours = invfeat.LinearSVM(30).fit(rows, labels)
        theirs = LinearSVC(C=30 / count, dual=False).fit(rows, labels)
        assert np.mean(ours.predict(rows) == theirs.predict(rows)) >= 0.98
        entrants = {
            "invfeat": partial(ours.fit, rows, labels),
            "invfeat, choosing C": partial(invfeat.LinearSVM().fit, rows, labels),
            "LinearSVC": partial(theirs.fit, rows, labels),
        }
        yield f"SVM on {count:,} x 128", race(entrants, rounds=3)

    classifier = invfeat.ImageClassifier(invfeat.load("cifar10"), invfeat.LinearSVM(30))
    classifier.fit(crops(100), y[:100])
    for count in 1, 200:
        images = crops(count)
        entrants = {
            "invfeat": partial(classifier.predict, images),
            "their features": partial(classifier.features_.transform, images),
        }
        yield f"Label {count} with ImageClassifier", race(entrants)


def capsules():
    model = invfeat.load("mnist-capsules")
    first_weight = torch.randn(784, model.n_capsules * model.n_recognition)
    gated = invfeat.GatedRBM(n_iter=1).fit(crops(100, 28)[..., 0])
    for count, repeat in (1, 20), (5000, 1):
        images = crops(count, 28)[..., 0]
        entrants = {
            "encode": partial(model.encode, images),
            "its first matrix product": partial(affine, torch.rand(count, 784), first_weight),
            "generate": partial(model.generate, images, (1, 1)),
            "estimate": partial(model.estimate, images, images),
            "analogy": partial(model.analogy, images, images, images),
            "GatedRBM.encode": partial(gated.encode, images, images),
            "GatedRBM.analogy": partial(gated.analogy, images, images, images),
        }
        yield f"Capsules and the gated RBM, {count:,} x 28x28", race(entrants, repeat=repeat)

    clips = images.reshape(500, 10, 28, 28)
    hasher = invfeat.ClipHasher(model).fit(clips)
    codes = np.random.default_rng(0).integers(256, size=(10**6, 4), dtype=np.uint8)
    presence, pose = model.encode(images)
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
    yield "Built on capsules, 5,000 x 28x28", race(entrants, rounds=3)


def files():
    model = invfeat.load("mnist-capsules")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        packed = folder / "clip.ivc"
        for width, height in (64, 64), (576, 304):
            clip = pan(folder / "clip.avi", 30, (width, height))
            entrants = {
                "compress": partial(invfeat.compress, model, clip, packed),
                "decompress": lambda: list(invfeat.decompress(model, packed)),
            }
            yield f"A frame of {width}x{height} video", race(entrants, rounds=3, per=30)

        photo = folder / "photo.jpg"
        PHOTO.resize((4000, 3000)).save(photo, quality=90)
        entrants = {
            "read_image": partial(invfeat.read_image, photo),
            "Pillow": lambda: np.asarray(Image.open(photo)),
        }
        yield "A 12-megapixel JPEG", race(entrants)

        saved = folder / "model"
        entrants = {"save": partial(model.save, saved), "load": partial(invfeat.load, saved)}
        yield "The default capsule model's file", race(entrants)


def folder_reading():
    "Listing, checking and reading a folder, as `transform` does, beside decoding its files and no more."
    form = replace(invfeat.load("cifar10").form, scale=PixelScale())
    for count, side in (21_600, 64), (200, 1000):
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, f"{index % 10}", f"{index}.jpg") for index in range(count)]
            for path, image in zip(paths, crops(count, 64)):
                path.parent.mkdir(exist_ok=True)
                Image.fromarray(image).resize((side, side)).save(path, quality=90)

            def read(checked_before, scratch=scratch):
                if not checked_before:
                    forget_checks()
                for _ in as_images(scratch).batches(form, CPU):
                    pass

            def decode(paths=paths):
                for path in paths:
                    with Image.open(path) as image:
                        np.asarray(image)

            entrants = {
                "invfeat, checking every file first": partial(read, False),
                "invfeat, once checked": partial(read, True),
                "Pillow's bare decoding": decode,
            }
            yield f"Read {count:,} JPEGs of {side}x{side}", race(entrants)


def commands():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        features().save(folder / "model")
        (folder / "phone").mkdir()
        photo = PHOTO.resize((4000, 3000))
        for index in range(20):
            photo.save(folder / "phone" / f"{index}.jpg", quality=90)
        pan(folder / "clip.avi", 100, (64, 64))
        np.savez(folder / "small.npz", x_train=crops(1000), y_train=np.arange(1000) % 10)

        def command(line):
            program = [Path(sys.executable).with_name("invfeat"), *line.split()]
            return partial(subprocess.run, program, cwd=folder, capture_output=True, check=True)

        imports = [sys.executable, "-c", "import torch, sklearn.base"]
        entrants = {
            "--help": command("--help"),
            "extract, one 12-megapixel JPEG": command("extract model phone/0.jpg --out x.npy"),
            "extract, twenty of them": command("extract model phone --out x.npy"),
            "invariance, line segments": command("invariance model"),
            "train, 1,000 32x32 images, one epoch": command("train small.npz --epochs 1 --out new"),
            "classify, the same": command("classify model small.npz --save classifier"),
            "predict, the same": command("predict classifier small.npz"),
            "capsules, the same, one epoch": command("capsules small.npz --epochs 1 --out new"),
            "compress, 100 64x64 frames": command("compress mnist-capsules clip.avi --out x.ivc"),
            "decompress, the same": command("decompress mnist-capsules x.ivc --out x.mkv"),
            "importing torch and scikit-learn": partial(subprocess.run, imports),
        }
        times = race(entrants, rounds=3)
        times |= race({"demo": command("demo --out .")}, rounds=1)
        yield "The command line", times


if __name__ == "__main__":
    report(
        "speed-breadth",
        [extraction, rbm, classifiers, capsules, files, folder_reading, commands],
        sys.argv[1:],
    )
