"""Call everything that version 0.1.0 documents, as it documents it, by its released paths alone.

New names, optional parameters, options and JSON keys pass. Removing or changing a released one fails.
"""

import contextlib
import csv
import inspect
import io
import json
import pkgutil
import re
import tempfile
import traceback
import warnings
from functools import cache
from pathlib import Path

import ipywidgets as ui
import numpy as np
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage, stats
from scipy.special import expit
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import load_digits, load_sample_image

import invfeat
from invfeat import widgets
from invfeat.capsule_checks import diagnose
from invfeat.classifier import evaluate
from invfeat.cli import main
from invfeat.plots import plot_confusion, plot_curves, plot_filters, plot_rows

SAVE = "path, half=False"
SIGNATURES = {
    "PatchFeatures": """dictionary=None, *, patch_size=7, n_patches=50_000, whitening=None, noise=None,
        blur=0.0, blur_when="before", encoder="soft", threshold=0.5, stride=1, pool=2, pool_sigma=None,
        pool_neighbours=0.0, power=None, grey=False, max_side=128, per_window=16, random_state=None,
        device=None, fused=None, verbose=0""",
    "PatchFeatures.fit": "X, y=None, checkpoint=None",
    "PatchFeatures.transform": "X",
    "PatchFeatures.save": SAVE,
    "RBM": """n_components=256, *, method="regular", sigma=None, delta=0.2, border="wrap",
        filtered=None, visible="gaussian", learning_rate=None, n_iter=50, batch_size=100, gibbs_steps=1,
        persistent=False, sample_visible=None, sparsity=0.01, sparsity_strength=None, weight_decay=0.002,
        momentum=0.0, random_state=None, device=None, fused=None, verbose=0""",
    "RBM.fit": "X, y=None, checkpoint=None",
    "RBM.partial_fit": "X, y=None",
    "RBM.transform": "X",
    "RBM.reconstruct": "X",
    "RBM.gibbs": "v",
    "RBM.free_energy": "X",
    "RBM.score_samples": "X",
    "RBM.save": SAVE,
    "RandomPatches": "n_components=256, random_state=None",
    "RandomPatches.fit": "X, y=None",
    "LinearSVM": "C=None, *, tol=1e-4, max_iter=5000, copy=True, random_state=0, device=None, verbose=0",
    "LinearSVM.fit": "X, y, groups=None",
    "LinearSVM.predict": "X",
    "LinearSVM.decision_function": "X",
    "LinearSVM.score": "X, y, sample_weight=None",
    "LinearSVM.save": SAVE,
    "ImageClassifier": "features=None, svm=None, flips=False",
    "ImageClassifier.fit": "X, y",
    "ImageClassifier.predict": "X",
    "ImageClassifier.save": SAVE,
    "invariance": """model, images=None, under=None, layers=None, *, preprocess=None, size=None, limit=None,
        amounts=None, border=None, background=None, max_images=None, top=None, batch_size=None, verbose=0""",
    "equivariance": """model, images, under=None, layers=None, *, preprocess=None, size=None, limit=None,
        border=None, batch_size=None""",
    "TransformingAutoencoder": """n_capsules=30, *, pose="translation", limit=None, n_recognition=40,
        n_generation=40, activation="sigmoid", init="normalised", output="summed", optimizer="adam",
        learning_rate=0.02, consistency=1.0, jitter=0.5, n_iter=40, batch_size=100, border="auto",
        grey=False, max_side=None, random_state=None, device=None, verbose=0""",
    "TransformingAutoencoder.fit": "X, y=None, checkpoint=None",
    "TransformingAutoencoder.encode": "images",
    "TransformingAutoencoder.transform": "X",
    "TransformingAutoencoder.generate": "images, change",
    "TransformingAutoencoder.estimate": "before, after",
    "TransformingAutoencoder.analogy": "before, after, other, pooled=True",
    "TransformingAutoencoder.paper": "**settings",
    "TransformingAutoencoder.save": SAVE,
    "GatedRBM": """n_components=64, *, n_factors=200, pose="translation", limit=None, region=None, spread=4,
        learning_rate=None, momentum=0.9, weight_decay=0.0001, n_iter=40, batch_size=100, border="auto",
        grey=False, max_side=None, random_state=None, device=None, verbose=0""",
    "GatedRBM.fit": "X, y=None, after=None, checkpoint=None",
    "GatedRBM.encode": "before, after",
    "GatedRBM.analogy": "before, after, other",
    "GatedRBM.save": SAVE,
    "WholeCapsules": "n_wholes=1, n_iter=30, random_state=None",
    "WholeCapsules.fit": "presence, pose",
    "WholeCapsules.encode": "presence, pose",
    "WholeCapsules.complete": "presence, pose",
    "WholeCapsules.save": SAVE,
    "track": "capsules, frames",
    "compress": "capsules, frames, path, max_error=4.0, rate=25, verbose=0",
    "decompress": "capsules, path",
    "ClipHasher": "capsules=None, n_bits=32, motion=0.9, random_state=None",
    "ClipHasher.fit": "X, y=None",
    "ClipHasher.transform": "X",
    "ClipHasher.save": SAVE,
    "load": "path, device=None",
    "load_dataset": "source, need_motion=False",
    "read_image": "path, at_least=None",
    "BoltzmannMachine": "weight, visible_bias, hidden_bias, gaussian, offset=None, scale=1.0",
    "BoltzmannMachine.forward": "data",
    "CapsuleNetwork": "weights, biases, pose_unit, activation, sharpness=1.0",
    "CapsuleNetwork.forward": "images",
    "CapsuleNetwork.decode": "presence, pose",
    "GatedMachine": "weights, biases",
    "GatedMachine.forward": "x, y",
    "Whitener": "mean, matrix, noise=10.0",
    "Whitener.fit": "rows, epsilon, noise=10.0",
    "Whitener.forward": "rows",
    "classifier.evaluate": "classifier, data, holdout=0.2, seed=0",
    "capsule_checks.diagnose": "model, images, change=None",
    "plots.plot_filters": 'filters, grid=None, title=""',
    "plots.plot_confusion": "counts, classes",
    "plots.plot_curves": "curves, ylabel, **options",
    "plots.plot_rows": "rows",
    "widgets.capsules": 'model="mnist-capsules", images=None',
    "widgets.filters": "models=None",
    "widgets.invariance": 'model="regular", images=None, layers=None, preprocess=None, size=None',
    "widgets.training": "images=None",
    "cli.main": "argv=None",
}
OPTIONS = {
    "demo": "--out",
    "train": """--out --method --hidden --epochs --patches --encoder --sigma --blur --patch-size --stride
        --pool --max-side --grey --learning-rate --mosaic --seed --device""",
    "extract": "--out --device",
    "classify": "--holdout --flips --c --save --report --seed --device",
    "predict": "--out --device",
    "invariance": "--under --limit --images --layers --out --device",
    "capsules": """--out --pose --limit --capsules --epochs --max-side --grey --learning-rate --report --seed
        --device""",
    "compress": "--out --max-error --device",
    "decompress": "--out --device",
    "reproduce": "--out --video --reduced --jobs --device",
}
EXPERIMENTS = """cifar10 tune table1 table2 sizes sigmas slowness recipe steps pooling best controls poses
    ablations saturation transfer analogies random_images gated wholes compression hashing streaming
    pretrained""".split()

# Each shipped set of filters: its RBM's method, its shape and its grid.
SHIPPED_FILTERS = {
    "cifar10": ("regular", (1600, 7, 7, 3), None),
    "regular": ("regular", (400, 8, 8, 3), None),
    "blur": ("regular", (400, 8, 8, 3), None),
    "temporal": ("temporal", (400, 8, 8, 3), None),
    "topo1d": ("topo1d", (400, 8, 8, 3), (400,)),
    "topo2d": ("topo2d", (400, 8, 8, 3), (20, 20)),
    "topo3d": ("topo3d", (343, 8, 8, 3), (7, 7, 7)),
}

DIGITS = load_digits()
IMAGES = np.pad(DIGITS.images[:400] / 16, [(0, 0), (2, 2), (2, 2)])
LABELS = DIGITS.target[:400]
ROWS = IMAGES.reshape(400, -1)
# Enlarged to suit the shipped capsules, as in their tutorial.
ENLARGED = 2 * ndimage.zoom(DIGITS.images[:40] / 16, (1, 2.5, 2.5)) - 0.5
LARGE = np.pad(ENLARGED, [(0, 0), (4, 4), (4, 4)]).clip(0, 1)
PHOTO = load_sample_image("china.jpg")[::4, ::4]


@cache
def features():
    rbm = invfeat.RBM(16, method="topo2d", n_iter=2)
    return invfeat.PatchFeatures(rbm, patch_size=4, n_patches=2000, random_state=0).fit(IMAGES)


@cache
def capsules():
    return invfeat.load("mnist-capsules")


def shifted(images, right, down):
    return ndimage.shift(images, (0, down, right), order=1)


def squared_error(first, second):
    return np.square(np.asarray(first, float) - second).mean()


def pieces(n, side):
    corners = np.random.default_rng(0).integers(np.subtract(PHOTO.shape[:2], side), size=(n, 2))
    return np.stack([PHOTO[top : top + side, left : left + side] for top, left in corners])


def write_digits(folder):
    "A subfolder each of 20 zeros, ones and fours, in colour files. Returns the files in name order."
    for name, digit in ("zero", 0), ("one", 1), ("four", 4):
        Path(folder, name).mkdir(parents=True)
        for index in np.flatnonzero(digit == LABELS)[:20]:
            pixels = np.uint8(255 * IMAGES[index])
            Image.fromarray(pixels).convert("RGB").save(Path(folder, name, f"{index:03}.png"))
    return sorted(Path(folder).rglob("*.png"))


def write_pan(path, count):
    "A GIF that pans over a photo, at 10 frames a second."
    frames = [Image.fromarray(PHOTO[30:94, step : step + 64]).convert("L") for step in range(count)]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=100)
    return np.stack(frames)


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def printed(command):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
        try:
            main(command.split())
        except SystemExit as stop:
            if stop.code:  # --help exits too
                raise
    return out.getvalue()


def run(command, keys=""):
    "A command's JSON, which must have these keys."
    found = json.loads(printed(f"{command} --json"))
    assert set(keys.split()) <= set(found), f"{command} gave only {list(found)}"
    return found


def assert_has(owner, **expected):
    assert {name: getattr(owner, name) for name in expected} == expected


def keeps(function, released):
    "Whether `function` has the released parameters, with at most some optional ones added."
    old = inspect.signature(eval(f"lambda {' '.join(released.split())}: None")).parameters
    new = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    kept = [p.replace(annotation=p.empty) for p in new if p.name in old]
    added = [p for p in new if p.name not in old]
    positional = [name for name, p in old.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
    return (
        kept == list(old.values())
        and [p.name for p in new[: len(positional)]] == positional
        and all(p.default is not p.empty or p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in added)
    )


def check_signature_rule():
    released = "a, b=1, *, c=2"
    assert keeps(lambda a, b=1, new=0, *, newer=0, c=2: None, released)
    assert not keeps(lambda a, new=0, b=1, *, c=2: None, released)
    assert not keeps(lambda a, b=1, *, c=2, required: None, released)
    assert not keeps(lambda renamed, b=1, *, c=2: None, released)
    assert not keeps(lambda a, *, b=1, c=2: None, released)
    assert not keeps(lambda a, b=1, *, c=3: None, released)
    assert not keeps(lambda a, b=1: None, released)


def check_signatures():
    names = {name for name in SIGNATURES if "." not in name}
    assert len(names) == 21 and names <= set(invfeat.__all__)
    for name, released in SIGNATURES.items():
        function = pkgutil.resolve_name(f"invfeat.{name}")
        assert keeps(function, released), f"{name} was released as ({released})"


def check_shipped_models():
    for name, (method, shape, grid) in SHIPPED_FILTERS.items():
        model = invfeat.load(name, device="cpu")
        assert (model.dictionary_.method, model.filters_.shape, model.grid) == (method, shape, grid), name
    assert invfeat.load("blur").blur == 1.5
    assert_has(capsules(), n_capsules=30, pose="translation", image_shape_=(1, 28, 28))


def check_rbm():
    settings = {"method": "topo2d", "sigma": 0.5, "sparsity": 0.1, "batch_size": 20, "random_state": 0}
    rbm = invfeat.RBM(25, n_iter=20, **settings).fit(ROWS, checkpoint="checkpoint")
    assert rbm.grid == (5, 5) and len(rbm.history_) == 20
    assert rbm.history_[-1]["error"] < rbm.history_[0]["error"] and 0 < rbm.history_[-1]["activation"] < 1
    hidden = rbm.transform(ROWS)
    assert_allclose(hidden, expit(ROWS @ rbm.components_.T + rbm.intercept_hidden_), atol=1e-4)
    assert squared_error(rbm.reconstruct(ROWS), ROWS) < 0.9 * squared_error(ROWS.mean(0), ROWS)
    assert rbm.free_energy(ROWS).mean() < rbm.free_energy(ROWS[:, ::-1].copy()).mean()
    assert_allclose(rbm.score_samples(ROWS), -rbm.free_energy(ROWS))
    assert_allclose(rbm.gibbs(ROWS).mean(0), rbm.reconstruct(ROWS).mean(0), atol=0.1)
    assert not np.array_equal(rbm.gibbs(ROWS), rbm.gibbs(ROWS))

    x = torch.tensor(ROWS).float()
    assert isinstance(rbm.module_, invfeat.BoltzmannMachine)
    assert_allclose(rbm.module_.cpu()(x).detach(), hidden, atol=1e-4)
    assert isinstance(hidden, np.ndarray) and isinstance(rbm.transform(x), torch.Tensor)
    assert_allclose(invfeat.load("checkpoint").transform(ROWS), hidden, atol=1e-6)

    stepwise = invfeat.RBM(25, **settings).partial_fit(ROWS).partial_fit(ROWS)
    assert_allclose(stepwise.components_, invfeat.RBM(25, n_iter=2, **settings).fit(ROWS).components_)


def check_patch_features():
    model = features()
    x = model.transform(IMAGES)
    assert x.shape == (400, 4 * 2 * 16) and model.grid == (4, 4)
    assert_array_equal(model.filters_, model.dictionary_.components_.reshape(16, 4, 4, 1))
    assert invfeat.LinearSVM(C=10).fit(x[:300], LABELS[:300]).score(x[300:], LABELS[300:]) > 0.85
    batch = torch.tensor(IMAGES[:5, None]).float()
    assert_allclose(model.module_.cpu()(batch), x[:5], atol=1e-2)
    assert isinstance(x, np.ndarray) and isinstance(model.transform(batch), torch.Tensor)

    model.save("whole.safetensors")
    model.save("half.safetensors", half=True)
    assert_array_equal(invfeat.load("whole.safetensors").transform(IMAGES), x)
    assert_allclose(invfeat.load("half.safetensors").filters_, model.filters_, atol=1e-3)
    assert Path("half.safetensors").stat().st_size < Path("whole.safetensors").stat().st_size


def check_other_dictionaries():
    picked = invfeat.RandomPatches(5, random_state=0).fit(ROWS).components_
    unit_rows = ROWS / np.linalg.norm(ROWS, axis=1, keepdims=True)
    assert_allclose((picked @ unit_rows.T).max(1), np.ones(5), atol=1e-5)
    for dictionary in invfeat.RandomPatches(16), MiniBatchKMeans(16):
        model = invfeat.PatchFeatures(dictionary, patch_size=4, n_patches=500, random_state=0).fit(IMAGES)
        assert model.filters_.shape == (16, 4, 4, 1) and model.grid is None
        classifier = invfeat.ImageClassifier(model, invfeat.LinearSVM(10)).fit(IMAGES[:300], LABELS[:300])
        assert classifier.score(IMAGES[300:], LABELS[300:]) > 0.85


def check_torch_modules():
    random = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=random)

    x, y = draw(2, 5, 6)
    weight, bias, offset = draw(6, 3), draw(3), draw(6)
    machine = invfeat.BoltzmannMachine(weight, draw(6), bias, gaussian=True, offset=offset, scale=2.0)
    assert_allclose(machine(x).detach(), torch.sigmoid((x - offset) / 2 @ weight + bias), atol=1e-5)

    Wx, Wy, Wh = draw(6, 4), draw(6, 4), draw(3, 4)
    gated = invfeat.GatedMachine([Wx, Wy, Wh], [draw(6), bias])
    assert_allclose(gated(x, y).detach(), torch.sigmoid((x @ Wx) * (y @ Wy) @ Wh.T + bias), atol=1e-5)

    # One capsule, so that eq. 1 to 6 are plain products.
    weights = [draw(6, 1, 4), draw(1, 4, 3), draw(1, 2, 4), draw(1, 4, 6)]
    biases = [draw(1, 4), draw(1, 3), draw(1, 4), draw(1, 6)]
    network = invfeat.CapsuleNetwork(weights, biases, torch.ones(2), "tanh")
    head = torch.tanh(x @ weights[0][:, 0] + biases[0]) @ weights[1][0] + biases[1]
    generation = torch.tanh(head[:, 1:] @ weights[2][0] + biases[2])
    picture = head[:, :1].sigmoid() * torch.sigmoid(generation @ weights[3][0] + biases[3])
    assert_allclose(network.decode(*network(x)).detach(), picture, atol=1e-5)

    # Patches lose their mean, so whitening leaves one direction with no variance and the rest with the same.
    rows = draw(2000, 6) @ (torch.eye(6) + 0.2 * draw(6, 6))
    white = invfeat.Whitener.fit(rows, epsilon=1e-4)(rows)
    variances = np.linalg.eigvalsh(np.cov(white.T))
    assert_allclose(variances / variances[-1], [0, 1, 1, 1, 1, 1], atol=0.01)


def check_svm():
    svm = invfeat.LinearSVM(C=10).fit(ROWS[:300], LABELS[:300])
    scores = ROWS[300:] @ svm.coef_.T + svm.intercept_
    assert svm.C_ == 10 and svm.classes_.tolist() == list(range(10))
    assert_allclose(svm.decision_function(ROWS[300:]), scores, atol=1e-4)
    assert_array_equal(svm.predict(ROWS[300:]), scores.argmax(1))
    assert svm.score(ROWS[300:], LABELS[300:]) == np.mean(scores.argmax(1) == LABELS[300:]) > 0.8

    chosen = invfeat.LinearSVM().fit(ROWS[:100], LABELS[:100] == 0, groups=np.arange(100) // 2)
    fixed = invfeat.LinearSVM(chosen.C_).fit(ROWS[:100], LABELS[:100] == 0)
    assert_allclose(chosen.decision_function(ROWS[:100]), fixed.decision_function(ROWS[:100]), atol=0.1)


def check_classifier():
    files = write_digits("photos")
    classifier = invfeat.ImageClassifier(features(), invfeat.LinearSVM(10))
    result = evaluate(classifier, invfeat.load_dataset("photos"))
    assert_has(result, classes=["four", "one", "zero"], n_train=48, n_test=12)
    right = result.confusion.trace()
    assert result.confusion.sum(1).tolist() == [4, 4, 4] and right >= 11
    assert_allclose(result.accuracy, 100 * right / 12)
    assert_allclose(
        result.interval, 100 * np.array(stats.binomtest(right, 12).proportion_ci(method="wilson"))
    )
    result.classifier.save("classifier.safetensors")
    assert invfeat.load("classifier.safetensors").predict(files[::20]).tolist() == ["four", "one", "zero"]

    flipping = invfeat.ImageClassifier(features(), flips=True).fit(IMAGES, LABELS)
    assert_array_equal(flipping.predict(IMAGES[:50, :, ::-1].copy()), flipping.predict(IMAGES[:50]))
    assert flipping.score(IMAGES, LABELS) > 0.8


def check_data():
    files = write_digits("photos")
    data = invfeat.load_dataset("photos")
    assert list(data.x_train) == files and data.x_test is None and data.folds is None
    assert data.y_train.tolist() == [file.parent.name for file in files]
    write_pan("photos/pan.gif", 2)
    with warnings.catch_warnings(action="ignore"):  # the warning about the pictures that are left out
        assert list(invfeat.load_dataset("photos", need_motion=True).x_train) == [Path("photos/pan.gif")]

    np.savez("plain.npz", x=IMAGES, y=LABELS)
    assert_array_equal(invfeat.load_dataset("plain.npz").x_train, IMAGES)
    assert_array_equal(invfeat.load_dataset("plain.npz").y_train, LABELS)
    parts = {"x_train": IMAGES[:4], "y_train": LABELS[:4], "x_test": IMAGES[4:6], "y_test": LABELS[4:6]}
    parts["folds"] = [[0, 1], [2, 3]]
    np.savez("split.npz", **parts)
    for name, array in parts.items():
        assert_array_equal(getattr(invfeat.load_dataset("split.npz"), name), array)

    Image.fromarray(PHOTO).save("photo.png")
    assert_array_equal(invfeat.read_image("photo.png"), PHOTO, strict=True)
    Image.new("L", (160, 80)).save("photo.jpg")
    assert invfeat.read_image("photo.jpg", at_least=20).shape == (20, 40, 3)


def check_invariance():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 1), torch.nn.AdaptiveAvgPool2d(1))
    images = np.random.default_rng(0).random((200, 12, 12, 3))

    def mirror(batch):
        return batch.flip(3)

    # A mirror image has the same mean, but another pixel at its centre.
    result = invfeat.invariance(network, images, under=mirror, layers=["0", "1"], size=12, top=1)
    assert result.scores["0"] < 30
    assert_allclose([result.scores["1"], *result.intervals["1"]], 100)
    assert_allclose(result.S["1"], np.full(8, 100))
    assert_allclose(result.L["1"] / result.G["1"], result.S["1"], rtol=1e-5)
    assert "100.0" in repr(result.table()) and "100.0" in result.to_html("report.html")
    assert json.loads(result.to_json("scores.json"))["scores"] == result.scores
    assert Path("scores.json").read_text() == result.to_json()
    assert Path("report.html").read_text(encoding="utf-8") == result.to_html()

    def add(batch, amount):
        return batch + amount

    def centre(batch):
        return batch - batch.mean((1, 2, 3), keepdim=True)

    settings = {"amounts": [-0.5, -0.25], "layers": ["1"], "top": 1, "batch_size": 64, "max_images": 200}
    assert invfeat.invariance(network, images, add, **settings).scores["1"] < 90
    assert invfeat.invariance(network, images, add, preprocess=centre, **settings).scores["1"] > 99

    near, far = (
        invfeat.invariance(network, images, "translation", ["1"], limit=limit, border="reflection").scores
        for limit in (1, 6)
    )
    assert near["1"] > far["1"]
    assert invfeat.invariance(features()).to_dict()["under"] == ["translation", "rotation"]
    assert invfeat.invariance(features(), "gratings").to_dict()["under"] == ["phase", "rotation"]

    # No unit can beat a threshold that was set on far stronger stimuli.
    faint = 0.5 + images / 100
    strong = np.ones_like(images) * images[:, :1, :1]
    assert invfeat.invariance(network, faint, mirror, ["1"], background=strong).scores["1"] == 0


def check_equivariance():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU())
    images = pieces(10, 24)
    assert invfeat.equivariance(network, images, under="translation", limit=1).scores["1"] > 0.999
    settings = {"preprocess": lambda batch: batch - 0.5, "size": 16, "border": "reflection", "batch_size": 4}
    turned = invfeat.equivariance(network, images, "rotation", ["0"], **settings)
    assert list(turned.scores) == ["0"] and turned.scores["0"] < 0.99
    assert invfeat.equivariance(capsules(), LARGE[:10]).scores["pose"] > 0.8


def check_shipped_capsules():
    model, before = capsules(), LARGE[:10]
    after = shifted(before, 1.5, -0.5)
    assert_allclose(model.estimate(before, after).mean(0), [1.5, -0.5], atol=0.25)
    unmoved = squared_error(before, after)
    assert squared_error(model.generate(before, [1.5, -0.5]), after) < unmoved / 2
    for pooled in True, False:
        assert squared_error(model.analogy(before[:1], after[:1], before, pooled), after) < unmoved / 2

    presence, pose = model.encode(before)
    assert presence.shape == (10, 30) and pose.shape == (10, 30, 2)
    assert_array_equal(model.transform(before), np.hstack([presence, pose.reshape(10, -1)]))
    tracked = list(invfeat.track(model, iter(before)))
    assert_allclose([found for found, _ in tracked], presence, atol=1e-2)
    assert_allclose([found for _, found in tracked], pose, atol=1e-2)
    drawn = model.generate(before, [0, 0]).reshape(10, -1)
    network = model.module_.cpu()
    assert_allclose(network.decode(*network(torch.tensor(before).float())).detach(), drawn, atol=1e-2)

    checked = diagnose(model, before, change=np.tile([[2, -1], [-1, 2]], (5, 1)))
    targets = [shifted(before[::2], 2, -1), shifted(before[1::2], -1, 2)]
    unchanged = 28 * 28 * squared_error(np.vstack([before[::2], before[1::2]]), np.vstack(targets))
    assert_allclose(checked.unchanged, unchanged, rtol=1e-3)
    assert checked.error < unchanged / 2 and min(checked.r2) > 0.9 and not checked.constant


def check_training_capsules():
    settings = {"n_recognition": 10, "n_generation": 10, "n_iter": 20, "batch_size": 50, "random_state": 0}
    turns = invfeat.TransformingAutoencoder(4, pose="rotation", **settings).fit(IMAGES[:300])
    assert turns.image_shape_ == (1, 12, 12) and isinstance(turns.module_, invfeat.CapsuleNetwork)
    assert len(turns.history_) == 20 and turns.history_[-1]["error"] < turns.history_[0]["error"]
    checked = diagnose(turns, IMAGES[300:])
    assert checked.r2[0] > 0.5 and f"{checked.r2[0]:.3f}" in repr(checked)

    paper = invfeat.TransformingAutoencoder.paper(n_capsules=3, n_iter=2, random_state=0).fit(IMAGES)
    assert_has(paper, n_capsules=3, n_recognition=10, n_generation=20, output="paper", optimizer="sgd")
    assert_has(paper, learning_rate=0.5, consistency=0, jitter=0)
    affine = invfeat.TransformingAutoencoder(3, pose="affine", n_iter=1, random_state=0).fit(IMAGES)
    assert_allclose(affine.estimate(IMAGES[:1], IMAGES[:1])[0], np.eye(3), atol=1e-3)


def check_gated_rbm():
    after = shifted(IMAGES, 2, 0)
    model = invfeat.GatedRBM(10, n_factors=40, n_iter=20, random_state=0).fit(IMAGES, after=after)
    assert isinstance(model.module_, invfeat.GatedMachine) and model.filters_.shape == (2, 40, 12, 12, 1)
    assert len(model.history_) == 20 and model.history_[-1]["error"] < model.history_[0]["error"]
    drawn = model.analogy(IMAGES[:1], after[:1], IMAGES)
    assert squared_error(drawn, after) < squared_error(drawn, IMAGES) / 2
    code = model.encode(IMAGES, after)
    assert code.shape == (400, 10) and 0 <= code.min() < code.max() <= 1
    local = invfeat.GatedRBM(10, n_factors=20, region=8, n_iter=1, random_state=0).fit(IMAGES)
    assert local.encode(IMAGES[:2], after[:2]).shape == (2, 5, 5, 10)


def check_wholes():
    random = np.random.default_rng(0)
    layout = np.array([[-3, 0], [3, 0], [0, 4], [0, -4]])
    centres = random.uniform(-5, 5, (100, 1, 2))
    pose = centres + layout + random.normal(0, 0.05, (100, 4, 2))
    presence = np.full((100, 4), 0.95)
    model = invfeat.WholeCapsules(1, random_state=0).fit(presence, pose)
    whole, where = model.encode(presence, pose)
    assert whole.min() > 0.9 and model.encode(presence, pose[:, ::-1].copy())[0].max() < 0.5
    assert_allclose(where, centres, atol=0.2)

    hidden, stray = presence.copy(), pose.copy()
    hidden[:, 0], stray[:, 0] = 0, 50
    assert_allclose(model.complete(hidden, stray), pose, atol=0.3)


def check_compression():
    frames = np.uint8(255 * LARGE[[0, 0, 0, 1]])
    kinds = invfeat.compress(capsules(), frames, "clip.ivc", max_error=2, rate=10)
    assert kinds == {"repeat": 2, "shared": 0, "own": 0, "key": 2}
    clip = invfeat.decompress(capsules(), "clip.ivc")
    assert len(clip) == 4 and clip.rate == 10
    for frame, back in zip(frames, clip, strict=True):
        assert back.dtype == np.uint8 and squared_error(frame, back) <= 2**2


def check_hashing():
    def clips(step):
        return np.stack([shifted(LARGE, step * time, 0) for time in (-1, 0, 1)], 1)

    both = np.vstack([clips(1), clips(-1)])
    codes = invfeat.ClipHasher(capsules(), n_bits=16, random_state=0).fit(both).transform(both)
    assert codes.shape == (80, 2) and codes.dtype == np.uint8
    bits = np.unpackbits(codes, axis=1)
    distances = (bits[:, None] != bits).sum(2)
    assert distances[:40, :40].mean() < distances[:40, 40:].mean() / 2


def check_plots():
    # Two filters in a row: one all positive, which is white, and one all negative, which is black.
    filters = np.array([1, -1])[:, None, None, None] * np.ones((2, 3, 3, 1))
    (ax,) = plot_filters(filters, (1, 2), title="two").axes
    assert ax.get_title() == "two"
    assert_allclose(ax.images[0].get_array()[0, [0, -1], 0], [1, 0], atol=1e-6)

    (ax,) = plot_confusion(np.array([[3, 1], [0, 2]]), ["cat", "dog"]).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["cat", "dog"]
    assert_allclose(ax.images[0].get_array(), [[0.75, 0.25], [0, 1]])

    curves = {"shift": {"a": ([1, 2], [30, 40])}, "turn": {"a": ([1, 2], [50, 60], [5, 5])}}
    left, right = plot_curves(curves, "score", ylim=(0, 100)).axes
    assert (left.get_ylabel(), right.get_xlabel(), right.get_ylim()) == ("score", "turn", (0, 100))
    assert_array_equal(right.lines[0].get_ydata(), [50, 60])

    figure = plot_rows({"input": IMAGES[:3], "output": IMAGES[3:6]})
    assert [ax.texts[0].get_text() for ax in figure.axes] == ["input", "output"]
    assert_allclose(figure.axes[1].images[0].get_array()[:, :12, 0], IMAGES[3])
    assert figure._repr_png_().startswith(b"\x89PNG")  # how a notebook shows it


def parts(widget, kind):
    found = [widget] if isinstance(widget, kind) else []
    for child in getattr(widget, "children", ()):
        found += parts(child, kind)
    return found


def control(widget, description):
    return next(
        part for part in parts(widget, ui.ValueWidget) if getattr(part, "description", "") == description
    )


def pictures(widget):
    return [bytes(image.value) for image in parts(widget, ui.Image)]


def text_of(widget):
    return " ".join(label.value for label in parts(widget, ui.Label))


def check_widgets():
    shown = widgets.capsules()
    given, target, output = pictures(shown)
    assert given == target
    control(shown, "right").value = 2
    assert [new == old for new, old in zip(pictures(shown), [given, target, output])] == [True, False, False]

    shown = widgets.filters()
    assert set(SHIPPED_FILTERS) - {"cifar10"} <= set(control(shown, "method").options)
    first = pictures(shown)
    control(shown, "unit").value = 399
    assert pictures(shown) != first
    assert control(widgets.filters({"mine": features()}), "unit").max == 15

    shown = widgets.invariance()
    assert re.search(r" ([1-9]\d*) of \1 units still fire", text_of(shown))
    control(shown, "change").value = "rotation"
    control(shown, "size").value = 1
    assert "rotation 45.00" in text_of(shown)

    shown = widgets.training()
    first = pictures(shown)
    parts(shown, ui.Play)[0].value = 1
    assert "60 batches" in text_of(shown) and pictures(shown) != first


def check_help():
    for command, options in OPTIONS.items():
        assert re.search(rf"^ +{command} ", printed("--help"), re.MULTILINE), command
        listed = re.findall(r"^ +(--[\w-]+)", printed(f"{command} --help"), re.MULTILINE)
        assert {*options.split(), "--json"} <= set(listed), command
    # These two take too long to run here.
    assert "invfeat-demo" in printed("demo --help")
    assert set(EXPERIMENTS) <= set(run("reproduce --out results --video . --reduced --jobs 2 --device cpu"))


def check_train_command():
    write_digits("photos")
    found = run(
        """train photos --out model --method topo2d --hidden 9 --epochs 2 --patches 300 --encoder sigmoid
        --sigma 0.5 --blur 0.7 --patch-size 4 --stride 2 --pool 3 --max-side 10 --grey --learning-rate 0.01
        --mosaic filters.png --seed 3 --device cpu""",
        keys="model filters features",
    )
    assert (found["model"], found["filters"], found["features"]) == ("model", 9, 81)
    model = invfeat.load("model")
    assert_has(model, n_patches=300, encoder="sigmoid", blur=0.7, patch_size=4, stride=2, pool=3)
    assert_has(model, max_side=10, grey=True, random_state=3)
    assert_has(model.dictionary_, method="topo2d", n_iter=2, sigma=0.5, learning_rate=0.01)
    assert Path("filters.png").read_bytes().startswith(b"\x89PNG")

    write_pan("pan.gif", 10)
    small = "--out model --hidden 8 --epochs 1 --patches 200"
    for method in "regular", "topo1d", "topo3d", "temporal", "trace":
        run(f"train {'pan.gif' if method in ('temporal', 'trace') else 'photos'} {small} --method {method}")
        assert invfeat.load("model").dictionary_.method == method
    for method, kind in ("kmeans", MiniBatchKMeans), ("random", invfeat.RandomPatches):
        run(f"train photos {small} --method {method}")
        assert isinstance(invfeat.load("model").dictionary_, kind)
    run(f"train photos {small} --method blur")
    assert_has(invfeat.load("model"), blur=1.5, encoder="soft", pool=2, max_side=128, random_state=0)


def check_extract_classify_and_predict_commands():
    files = write_digits("photos")
    features().save("model")
    found = run("extract model photos --out x.npy --device cpu", keys="out rows features index")
    assert [found[key] for key in ("out", "rows", "features", "index")] == ["x.npy", 60, 128, "x.rows.csv"]
    assert [Path(row["file"]) for row in read_csv("x.rows.csv")] == files
    assert_allclose(np.load("x.npy"), features().transform(files), atol=1e-2)

    assert run("classify model photos --c 10")["n_test"] == 12
    found = run(
        """classify model photos --holdout 0.25 --flips --c 10 --save classifier --report report.html --seed 1
        --device cpu""",
        keys="accuracy interval n_train n_test C classes confusion",
    )
    assert [found[key] for key in ("n_train", "n_test", "C")] == [45, 15, 10]
    assert found["classes"] == ["four", "one", "zero"] and invfeat.load("classifier").flips
    assert_allclose(found["accuracy"], 100 * np.trace(found["confusion"]) / 15)
    assert 50 < found["interval"][0] < found["accuracy"] <= found["interval"][1]
    assert f"{found['accuracy']:.2f}%" in Path("report.html").read_text(encoding="utf-8")

    labels = run("predict classifier photos --device cpu", keys="labels")["labels"]
    assert np.mean([labels[str(file)] == file.parent.name for file in files]) > 0.9
    found = run("predict classifier photos --out labels.csv", keys="out rows")
    assert (found["out"], found["rows"]) == ("labels.csv", 60)
    assert {row["file"]: row["label"] for row in read_csv("labels.csv")} == labels
    assert printed("predict classifier photos").splitlines()[0] == "file,label,confidence"


def check_invariance_command():
    features().save("model")
    np.save("digits.npy", IMAGES)
    found = run(
        """invariance model digits.npy --under rotation --limit 20 --images 200 --layers pooled --out units.json
        --device cpu""",
        keys="under top scores intervals unscored",
    )
    model = invfeat.load("model", device="cpu")
    expected = invfeat.invariance(model, IMAGES, "rotation", ["pooled"], limit=20, max_images=200)
    assert found["under"] == ["rotation"] and found["scores"] == expected.scores
    assert len(json.loads(Path("units.json").read_text())["tests"]["rotation"]["pooled"]["S"]) == 128

    found = run("invariance model digits.npy --under brightness,blur --layers hidden,pooled --images 200")
    assert found["under"] == ["brightness", "blur"] and list(found["scores"]) == ["hidden", "pooled"]
    found = run("invariance model --out report.html")
    assert f"{found['scores']['hidden']:.1f}" in Path("report.html").read_text(encoding="utf-8")
    assert run("invariance model gratings")["under"] == ["phase", "rotation"]
    write_pan("pan.gif", 90)
    assert run("invariance model pan.gif --under time")["under"] == ["time"]


def check_capsules_command():
    write_digits("photos")
    found = run(
        """capsules photos --out turns --pose translation+rotation --limit 1+20 --capsules 2 --epochs 2
        --max-side 10 --grey --learning-rate 0.01 --report report.html --seed 3 --device cpu""",
        keys="model measured_on error unchanged r2 presence_ratio live constant r2_each",
    )
    assert (found["model"], found["measured_on"], len(found["r2_each"])) == ("turns", "training", 3)
    model = invfeat.load("turns")
    assert_has(model, pose="translation+rotation", limit=[1, 20], n_capsules=2, n_iter=2)
    assert_has(model, image_shape_=(1, 10, 10), learning_rate=0.01, random_state=3)
    assert "data:image/png" in Path("report.html").read_text(encoding="utf-8")
    assert run("extract turns photos --out x.npy")["features"] == 2 * (1 + 3)

    assert run("capsules photos --epochs 1")["model"] == "capsules.safetensors"
    assert_has(invfeat.load("capsules.safetensors"), n_capsules=30, pose="translation", random_state=0)


def check_compress_and_decompress_commands():
    frames = write_pan("pan.gif", 4)
    found = run(
        "compress mnist-capsules pan.gif --out pan.ivc --max-error 2 --device cpu",
        keys="out frames bytes kinds",
    )
    assert found["out"] == "pan.ivc" and found["bytes"] == Path("pan.ivc").stat().st_size
    assert found["frames"] == sum(found["kinds"].values()) == 4
    clip = invfeat.decompress(capsules(), "pan.ivc")
    assert clip.rate == 10
    for frame, back in zip(frames, clip, strict=True):
        assert squared_error(frame[..., None], back) <= 2**2

    found = run("decompress mnist-capsules pan.ivc --out pan.mkv --device cpu", keys="out frames")
    assert (found["out"], found["frames"]) == ("pan.mkv", 4)
    # The video adds no loss, so the capsules see in it what they see in the clip.
    from_video = [pose for _, pose in invfeat.track(capsules(), "pan.mkv")]
    assert_allclose(from_video, [pose for _, pose in invfeat.track(capsules(), clip)], atol=1e-4)


def check_mistakes():
    for command, cause in [
        ("trian", "no command 'trian'"),
        ("train photos", "--out"),
        ("extract missing photos --out x.npy", "no model file"),
        ("reproduce table9", "must be one of"),
    ]:
        try:
            printed(command)
        except SystemExit as stop:
            assert cause in stop.code and "\n" not in stop.code, stop.code
        else:
            raise AssertionError(f"{command} succeeded")


if __name__ == "__main__":
    checks = [function for name, function in globals().items() if name.startswith("check_")]
    failed = 0
    for check in checks:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            try:
                check()
                print("ok", check.__name__)
            except (Exception, SystemExit):  # a command that fails exits
                traceback.print_exc()
                print("FAILED", check.__name__)
                failed += 1
    raise SystemExit(failed)
