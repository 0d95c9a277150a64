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
from sklearn.datasets import load_digits, load_sample_image
from sklearn.svm import LinearSVC
from timing import crops, labels_for, pan, race, rbm_products, report, seconds

import invfeat
from invfeat.capsule_checks import diagnose
from invfeat.core.devices import CPU
from invfeat.data.file_checks import forget_checks
from invfeat.data.images import as_images
from invfeat.data.scale import PixelScale
from invfeat.experiments.main_job import run_watched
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


def thirteen_bands(n):
    return np.tile(crops(n, 64), 5)[..., :13].astype(np.uint16) * np.arange(8, 21, dtype=np.uint16)


def stacks():
    "The time for an image, which should not depend on how many there are."
    shipped = invfeat.load("cifar10-stacked")
    images = crops(200_000, 16)
    times = {}
    for count in 2000, 200_000:
        times[f"of {count:,}"] = seconds(partial(consume, shipped, images[:count])) / count
    times |= race({"alone": partial(shipped.transform, images[:1])}, repeat=10)
    yield "A stack's features of a 16x16 image", times

    tiles = thirteen_bands(100)
    large = np.asarray(PHOTO.resize((1000, 1000)))[None]
    on_bands = invfeat.StackedFeatures(symmetry="mirror", n_patches=5000).fit(tiles)
    entrants = {
        "244 of 64x64": partial(shipped.transform, crops(244, 64)),
        "the same, 13 bands": partial(on_bands.transform, thirteen_bands(244)),
        "one photo, not reduced": partial(
            invfeat.load("cifar10-stacked").set_params(max_side=None).transform, large
        ),
    }
    yield "A stack's features of a megapixel", race(entrants, rounds=3)


def consume(model, images):
    for _ in model.stream(as_images(images)):
        pass


def few_labels():
    "`ImageClassifier()` chooses, learns and fits."
    cases = {
        "32x32": crops(20),
        "64x64, 13 bands": thirteen_bands(20),
        "megapixel photos": np.stack(
            [np.asarray(Image.fromarray(each).resize((1000, 1000))) for each in crops(20, 200)]
        ),
    }
    labels = np.arange(20) % 2
    for name, images in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data.npz")
            np.savez(data, x_train=images, y_train=labels, x_test=images[:2], y_test=labels[:2])
            entrants = {
                "Python": partial(invfeat.ImageClassifier().fit, images, labels),
                'effort="quick"': partial(invfeat.ImageClassifier(effort="quick").fit, images, labels),
                "invfeat classify": partial(run_watched, "classify", data),
            }
            yield f"A classifier from 20 labels, {name}", race(entrants, rounds=1)


def denormals():
    "Training, with and without numbers too small for the processor's fast path. The switch acts on one thread."
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    digits = np.pad(load_digits().images / 16, [(0, 0), (4, 4), (4, 4)])
    models = {
        "PatchFeatures": (invfeat.PatchFeatures(invfeat.RBM(100, n_iter=100), n_patches=5000), digits),
        "TransformingAutoencoder": (invfeat.TransformingAutoencoder(10, n_iter=20), digits),
        "GatedRBM": (invfeat.GatedRBM(n_iter=10), digits),
        "LocalCapsules": (invfeat.LocalCapsules(n_patches=1000, n_iter=2), np.asarray(PHOTO)[None]),
    }

    def fit(model, images, flush):
        torch.set_flush_denormal(flush)
        model.set_params(random_state=0).fit(images)
        torch.set_flush_denormal(False)

    for name, job in models.items():
        entrants = {"as it is": partial(fit, *job, False), "denormals flushed": partial(fit, *job, True)}
        yield f"Train {name} on one core", race(entrants, rounds=3, pause=0)
    torch.set_num_threads(threads)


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
        [
            extraction,
            rbm,
            classifiers,
            stacks,
            few_labels,
            denormals,
            capsules,
            files,
            folder_reading,
            commands,
        ],
        sys.argv[1:],
    )
