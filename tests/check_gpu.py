"""Compare the GPU paths with the plain ones.

On a CUDA GPU this checks everything. Without one it checks the Triton kernels in Triton's interpreter.
"""

import contextlib
import copy
import os
import tempfile
import traceback
from pathlib import Path
from unittest.mock import patch

import torch
from sklearn.datasets import load_digits, load_sample_image
from torch.testing import assert_close

GPU = torch.cuda.is_available()
os.environ["TRITON_INTERPRET"] = "0" if GPU else "1"
DEVICE = torch.device("cuda" if GPU else "cpu")

import invfeat  # noqa: E402
from invfeat.capsule_checks import diagnose  # noqa: E402
from invfeat.core import training  # noqa: E402
from invfeat.core.epochs import Epochs  # noqa: E402
from invfeat.core.randomness import Randomness  # noqa: E402
from invfeat.ops import fused, products  # noqa: E402
from invfeat.rbm import contrastive  # noqa: E402

PHOTO = torch.tensor(load_sample_image("china.jpg")).permute(2, 0, 1) / 255
CROPS = torch.stack([PHOTO[:, 150:182, left : left + 30] for left in range(0, 600, 3)])


def assert_near(found, expected, tolerance):
    error = (found.cpu() - expected.cpu()).norm() / expected.norm().cpu()
    assert error < tolerance, float(error)


def check_step_kernels():
    for n, visible, hidden in (100, 192, 1600 if GPU else 81), (1, 5, 3), (131, 108, 70):
        v, v_model, weight, a, b = (
            torch.randn(shape, device=DEVICE)
            for shape in [(n, visible), (n, visible), (visible, hidden), visible, hidden]
        )
        h, h_model = torch.rand(hidden, n, device=DEVICE).T, torch.rand(n, hidden, device=DEVICE)
        assert_near(fused.affine(v, weight / 10, b, True), products.affine(v, weight / 10, b, True), 3e-3)
        assert_near(fused.affine(h, weight.T, a), products.affine(h, weight.T, a), 3e-3)
        start, rule = [weight, a, b], contrastive.Rule(0.5, 0.1, 0.2, 3.0)
        fast, plain = copy.deepcopy(start), copy.deepcopy(start)
        fused.update(fast, v, h, v_model, h_model, rule)
        contrastive.update(plain, v, h, v_model, h_model, rule)
        for ours, theirs, before in zip(fast, plain, start):
            assert_near(ours - before, theirs - before, 3e-3)


def check_extraction_kernels():
    for settings in (
        {"encoder": "sigmoid", "patch_size": 8},
        {"encoder": "soft", "pool": 3, "stride": 2, "pool_sigma": 0, "threshold": [0.5, 1]},
        {"encoder": "soft", "patch_size": 3, "grey": True, "pool": 1},
        {"encoder": "soft", "threshold": [0.5, 1]},
        {"encoder": "sigmoid", "patch_size": 9, "pool": 4, "pool_sigma": 0.2},
    ):
        features = invfeat.PatchFeatures(
            invfeat.RandomPatches(70), n_patches=2000, device=DEVICE, random_state=0, **settings
        )
        module = features.fit(CROPS).module_
        images = CROPS[: 200 if GPU else 2, : features.patch_shape_[2]].to(DEVICE)
        plain, module.fused = module(images), True
        assert_near(module(images), plain, 2e-3)
        assert not torch.equal(module(images), plain)


def check_graphs_draw_fresh_numbers():
    random, drawn = Randomness(DEVICE, 0), torch.zeros(200, device=DEVICE)
    epochs = Epochs(lambda row: drawn.index_copy_(0, row, random.uniform(1)), 1, random)
    epochs.run(torch.arange(200, device=DEVICE))
    assert epochs.graph and len(drawn.unique()) == 200


def resumes_exactly(model, data, weights):
    """An unbroken run replays a graph where a resumed one launches its first steps one by one."""
    unbroken, save = weights(model.fit(data)), type(model).save

    def stop_at_third(self, path):
        if len(self.history_) == 3:
            raise InterruptedError
        save(self, path)

    with tempfile.TemporaryDirectory() as folder, patch.object(training, "CHECKPOINT_SECONDS", 0):
        checkpoint = Path(folder, "checkpoint")
        with patch.object(type(model), "save", stop_at_third), contextlib.suppress(InterruptedError):
            model.fit(data, checkpoint=checkpoint)
        assert len(invfeat.load(checkpoint).history_) == 2
        assert_close(weights(model.fit(data, checkpoint=checkpoint)), unbroken, rtol=0, atol=0)


def check_rbm():
    sequences = (
        CROPS.unfold(2, 4, 4)
        .unfold(3, 4, 1)[:, :, :, :25]
        .permute(0, 2, 3, 1, 4, 5)
        .reshape(-1, 5, 48)[:2111]
    )
    for settings in (
        {},
        {"method": "topo2d"},
        {"method": "temporal"},
        {"persistent": True, "momentum": 0.5, "learning_rate": 0.001},
    ):
        data = sequences if settings.get("method") == "temporal" else sequences.flatten(0, 1)
        errors = []
        for device, use_triton in ("cpu", False), ("cuda", False), ("cuda", True):
            rbm = invfeat.RBM(64, n_iter=5, random_state=0, device=device, fused=use_triton, **settings)
            resumes_exactly(rbm, data, lambda model: model.components_)
            errors.append(rbm.history_[-1]["error"])
        cpu, plain, triton = errors  # only the last two draw the same random numbers
        assert abs(triton / plain - 1) < 0.05 and 0.4 < cpu / plain < 2.5, errors
    try:
        invfeat.RBM(64, learning_rate=1e9).fit(data)
    except FloatingPointError:
        torch.cuda.synchronize()
    else:
        raise AssertionError("divergence went unnoticed")


def check_svm_and_files():
    digits = load_digits()
    features = invfeat.PatchFeatures(invfeat.RBM(36, n_iter=2), patch_size=4, n_patches=5000, device="cuda")
    x = features.fit_transform(torch.tensor(digits.images / 16, device=DEVICE))
    assert x.is_cuda
    with tempfile.TemporaryDirectory() as folder:
        features.save(Path(folder, "model"))
        assert_near(
            torch.tensor(invfeat.load(Path(folder, "model"), "cpu").transform(digits.images / 16)), x, 1e-4
        )
    on_gpu, on_cpu = (
        invfeat.LinearSVM(10, device=device).fit(x, digits.target) for device in ("cuda", "cpu")
    )
    assert_near(on_gpu.decision_function(x), on_cpu.decision_function(x), 1e-2)
    assert invfeat.LinearSVM().fit(x, digits.target).score(x, digits.target) > 0.97


def check_capsules():
    digits = (load_digits().images / 16).repeat(3, 0)
    for pose in "translation", "translation+rotation+scale+brightness", "affine":
        model = invfeat.TransformingAutoencoder(8, pose=pose, n_iter=5, random_state=0)
        resumes_exactly(model, digits, lambda model: model.transform(digits[:9]))
        assert diagnose(model, digits).error < model.history_[0]["error"]


def check_gated():
    digits = load_digits().images / 16
    for region in None, 6:
        model = invfeat.GatedRBM(8, n_factors=20, region=region, n_iter=5, random_state=0).fit(digits)
        on_gpu = model.analogy(digits, digits, digits)
        assert_close(
            on_gpu, model.set_params(device="cpu").analogy(digits, digits, digits), atol=1e-3, rtol=0
        )


def check_invariance():
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 50, 5), torch.nn.AvgPool2d(3, 1)).double()
    features = invfeat.PatchFeatures(invfeat.RBM(50, n_iter=2), n_patches=2000).fit(CROPS)
    found = []
    for device in "cpu", "cuda":
        photos = invfeat.invariance(network.to(device), CROPS, ["translation", "rotation", "blur"])
        lines = invfeat.invariance(features.set_params(device=device), background=CROPS)
        follows = invfeat.equivariance(network, CROPS, "rotation")
        found.append([photos.S["1"].mean(), lines.scores["hidden"], follows.scores["1"]])
    assert_close(*found, rtol=0.03, atol=0)


if __name__ == "__main__":
    checks = [check_step_kernels, check_extraction_kernels]
    if GPU:
        checks += [
            check_graphs_draw_fresh_numbers,
            check_rbm,
            check_svm_and_files,
            check_capsules,
            check_invariance,
            check_gated,
        ]
    failed = 0
    for check in checks:
        try:
            check()
            print("ok", check.__name__)
        except Exception:
            traceback.print_exc()
            failed += 1
    raise SystemExit(failed)
