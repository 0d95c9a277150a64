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
from invfeat.ops import fused_step, products  # noqa: E402
from invfeat.rbm import contrastive  # noqa: E402

PHOTO = torch.tensor(load_sample_image("china.jpg")).permute(2, 0, 1) / 255
CROPS = torch.stack([PHOTO[:, 150:182, left : left + 30] for left in range(0, 600, 3)])
SLIDING = CROPS.unfold(2, 4, 4).unfold(3, 4, 1)[:, :, :, :25]  # 4x4 patches, moving a pixel at a time
SEQUENCES = SLIDING.permute(0, 2, 3, 1, 4, 5).reshape(-1, 5, 48)[:2111]  # the last batch is short


def assert_near(found, expected, tolerance):
    error = (found.cpu() - expected.cpu()).norm() / expected.norm().cpu()
    assert error < tolerance, float(error)


def check_step_kernels():
    random = Randomness(DEVICE, 0)
    rule = contrastive.Rule(learning_rate=0.5, weight_decay=0.1, sparsity=0.2, sparsity_strength=3.0)
    for n, visible, hidden in (100, 192, 1600 if GPU else 81), (1, 5, 3), (131, 108, 70):
        weight = random.normal(visible, hidden)
        visible_bias = random.normal(visible)
        hidden_bias = random.normal(hidden)
        v = random.normal(n, visible)
        v_model = random.normal(n, visible)
        h = random.uniform(hidden, n).T  # laid out as a topographic filter leaves it
        h_model = random.uniform(n, hidden)

        for arguments in (v, weight / 10, hidden_bias, True), (h, weight.T, visible_bias):
            assert_near(fused_step.affine(*arguments), products.affine(*arguments), 3e-3)

        start = [weight, visible_bias, hidden_bias]
        fast = copy.deepcopy(start)
        plain = copy.deepcopy(start)
        fused_step.update(fast, v, h, v_model, h_model, rule)
        contrastive.update(plain, v, h, v_model, h_model, rule)
        for found, expected, before in zip(fast, plain, start):
            assert_near(found - before, expected - before, 3e-3)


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
        channels = features.patch_shape_[2]
        images = CROPS[: 200 if GPU else 2, :channels].to(DEVICE)
        plain = module(images)
        module.fused = True
        fast = module(images)
        assert_near(fast, plain, 2e-3)
        assert not torch.equal(fast, plain), "the kernels were not used"


def check_graphs_draw_fresh_numbers():
    random = Randomness(DEVICE, 0)
    drawn = torch.zeros(200, device=DEVICE)
    epochs = Epochs(lambda row: drawn.index_copy_(0, row, random.uniform(1)), 1, random)
    epochs.run(torch.arange(200, device=DEVICE))
    assert epochs.graph is not None
    assert len(drawn.unique()) == 200


def resumes_exactly(model, data, weights):
    """An unbroken run replays a graph where a resumed one launches its first steps one by one."""
    unbroken = weights(model.fit(data))
    save = type(model).save

    def stop_at_third(self, path):
        if len(self.history_) == 3:
            raise InterruptedError
        save(self, path)

    with tempfile.TemporaryDirectory() as folder, patch.object(training, "CHECKPOINT_SECONDS", 0):
        checkpoint = Path(folder, "checkpoint")
        with patch.object(type(model), "save", stop_at_third), contextlib.suppress(InterruptedError):
            model.fit(data, checkpoint=checkpoint)
        assert len(invfeat.load(checkpoint).history_) == 2
        resumed = weights(model.fit(data, checkpoint=checkpoint))
        assert_close(resumed, unbroken, rtol=0, atol=0)


def check_rbm():
    for settings in (
        {},
        {"method": "topo2d"},
        {"method": "temporal"},
        {"persistent": True, "momentum": 0.5, "learning_rate": 0.001},
    ):
        data = SEQUENCES if settings.get("method") == "temporal" else SEQUENCES.flatten(0, 1)
        errors = []
        for device, use_triton in ("cpu", False), ("cuda", False), ("cuda", True):
            rbm = invfeat.RBM(64, n_iter=5, random_state=0, device=device, fused=use_triton, **settings)
            resumes_exactly(rbm, data, lambda model: model.components_)
            errors.append(rbm.history_[-1]["error"])
        cpu, plain, triton = errors  # only the last two draw the same random numbers
        assert abs(triton / plain - 1) < 0.05, errors
        assert 0.4 < cpu / plain < 2.5, errors


def check_divergence():
    try:
        invfeat.RBM(64, learning_rate=1e9, random_state=0).fit(SEQUENCES.flatten(0, 1))
    except FloatingPointError:
        torch.cuda.synchronize()
    else:
        raise AssertionError("divergence went unnoticed")


def check_svm_and_files():
    digits = load_digits()
    images = digits.images / 16
    rbm = invfeat.RBM(36, n_iter=2, random_state=0)
    features = invfeat.PatchFeatures(rbm, patch_size=4, n_patches=5000, device=DEVICE, random_state=0)
    x = features.fit_transform(torch.tensor(images, device=DEVICE))
    assert x.is_cuda
    with tempfile.TemporaryDirectory() as folder:
        features.save(Path(folder, "model"))
        loaded = invfeat.load(Path(folder, "model"), "cpu")
        assert_near(torch.tensor(loaded.transform(images)), x, 1e-4)
    on_gpu = invfeat.LinearSVM(10, device=DEVICE).fit(x, digits.target)
    on_cpu = invfeat.LinearSVM(10, device="cpu").fit(x, digits.target)
    assert_near(on_gpu.decision_function(x), on_cpu.decision_function(x), 1e-2)
    assert invfeat.LinearSVM().fit(x, digits.target).score(x, digits.target) > 0.97


def check_stacks():
    digits = load_digits()
    images = digits.images / 16
    stack = invfeat.StackedFeatures(
        [16, invfeat.RBM(36, n_iter=2)],
        symmetry="turns",
        exact=True,
        n_patches=5000,
        device=DEVICE,
        random_state=0,
    )
    x = stack.fit_transform(torch.tensor(images, device=DEVICE))
    assert x.device.type == torch.device(DEVICE).type
    assert_near(stack.transform(torch.tensor(images, device=DEVICE).flip(2)), x, 1e-4)
    assert stack.strongest_patches(images[:20]).shape == (12, 8, 12, 12, 1)
    assert_near(torch.tensor(stack.set_params(device="cpu").transform(images)), x, 2e-3)

    classifier = invfeat.ImageClassifier(device=DEVICE).fit(images[::2], digits.target[::2])
    said = classifier.predict(images[1::2])
    assert (said == digits.target[1::2]).mean() > 0.97
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(Path(folder, "model"))
        assert (invfeat.load(Path(folder, "model"), "cpu").predict(images[1::2]) == said).mean() > 0.995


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
        on_cpu = model.set_params(device="cpu").analogy(digits, digits, digits)
        assert_close(on_gpu, on_cpu, atol=1e-3, rtol=0)


def check_invariance():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 50, 5), torch.nn.AvgPool2d(3, 1)).double()
    rbm = invfeat.RBM(50, n_iter=2, random_state=0)
    features = invfeat.PatchFeatures(rbm, n_patches=2000, random_state=0).fit(CROPS)
    found = []
    for device in "cpu", "cuda":
        photos = invfeat.invariance(network.to(device), CROPS, ["translation", "rotation", "blur"])
        lines = invfeat.invariance(features.set_params(device=device), background=CROPS)
        follows = invfeat.equivariance(network, CROPS, "rotation")
        found.append([photos.S["1"].mean(), lines.scores["hidden"], follows.scores["1"]])
    assert_close(*found, rtol=0.03, atol=0)


def check_audit():
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 5, stride=2), torch.nn.ReLU(), torch.nn.Conv2d(8, 3, 1)
    )
    for task in "embedding", "dense":
        on_cpu, on_gpu = [
            invfeat.audit(network.to(device), CROPS[:100], task=task) for device in ("cpu", "cuda")
        ]
        assert_close(on_gpu.stability, on_cpu.stability, rtol=0, atol=0.02)
        assert_close(on_gpu.layer_drift, on_cpu.layer_drift, rtol=0, atol=0.02)


def check_motion():
    before, after = PHOTO[None, :, 100:260, 107:327], PHOTO[None, :, 104:264, 100:320]
    on_cpu, on_gpu = [invfeat.load("motion", device) for device in ("cpu", "cuda")]
    assert_close(
        on_gpu.estimate(before, after, "affine"), on_cpu.estimate(before, after, "affine"), rtol=0, atol=0.01
    )
    assert_near(on_gpu.flow(before, after), on_cpu.flow(before, after), 0.05)
    assert_near(on_gpu.align(before, after), on_cpu.align(before, after), 0.01)
    assert_near(on_gpu.generate(before, [1, 0]), on_cpu.generate(before, [1, 0]), 0.01)
    _, step = on_gpu.track(torch.cat([before, after]).cuda(), "translation")
    assert_close(step.change.tolist(), [7.0, -4.0], rtol=0, atol=0.05)

    own = invfeat.LocalCapsules(n_patches=2000, n_iter=3, random_state=0, device="cuda").fit(PHOTO[None])
    assert_close(own.estimate(before, after), torch.tensor([[7.0, -4]]), rtol=0, atol=0.05)


if __name__ == "__main__":
    checks = [check_step_kernels, check_extraction_kernels]
    if GPU:
        checks += [
            check_graphs_draw_fresh_numbers,
            check_rbm,
            check_divergence,
            check_svm_and_files,
            check_stacks,
            check_capsules,
            check_invariance,
            check_audit,
            check_motion,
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
