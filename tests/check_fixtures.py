"""Files of format version 1, and the shipped models, give the outputs that they gave when they were written."""

import shutil
import tempfile
import traceback
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import invfeat

FIXTURES = Path(__file__).resolve().parent / "fixtures"
EXPECTED = {**np.load(FIXTURES / "outputs.npz"), **np.load(FIXTURES / "more_outputs.npz")}
DIGITS = EXPECTED["images"]
PHOTOS = EXPECTED["photos"]
CENTRES = DIGITS[:, 1:7, 1:7]

# The checkpoints were left by runs of six epochs that were stopped after three.
TRAINING = {"n_iter": 6, "batch_size": 5, "device": "cpu"}


def fixture(name):
    return invfeat.load(FIXTURES / f"{name}.safetensors")


def check_each_kind_of_model():
    rows = DIGITS.reshape(20, -1)
    found = {
        "rbm": fixture("rbm").transform(rows),
        "svm": fixture("svm").decision_function(rows),
        "features": fixture("features").transform(DIGITS),
        "classifier": fixture("classifier").predict(DIGITS),
        "capsules": fixture("capsules").transform(DIGITS),
        "gated": fixture("gated").analogy(DIGITS, DIGITS, DIGITS),
        "hasher": fixture("hasher").transform(np.stack([DIGITS, np.roll(DIGITS, 1, 2)], 1)),
        "wholes": fixture("wholes").complete(*fixture("capsules").encode(DIGITS)),
    }
    for name, output in found.items():
        assert_allclose(output, EXPECTED[name], atol=2e-3, err_msg=name)


def check_clip():
    frames = np.stack(list(invfeat.decompress(fixture("capsules"), FIXTURES / "clip.ivc")))
    assert_allclose(frames.astype(int), EXPECTED["clip"], atol=1)


def check_other_dictionaries():
    for name in "kmeans", "random-patches":
        assert_allclose(fixture(name).transform(PHOTOS), EXPECTED[name], atol=2e-3, err_msg=name)


def check_classifier_with_names_and_flips():
    classifier = fixture("flips")
    assert_array_equal(classifier.predict(PHOTOS), EXPECTED["flips"])
    assert_array_equal(classifier.predict(PHOTOS[:, :, ::-1].copy()), EXPECTED["flips"])


def check_shipped_models():
    for name in "cifar10", "regular", "topo1d", "topo2d", "topo3d", "temporal", "blur":
        found = invfeat.load(name).transform(PHOTOS[:2])
        assert_allclose(
            found[:, :: found.shape[1] // 50 + 1], EXPECTED[name], rtol=2e-3, atol=2e-4, err_msg=name
        )
    capsules = invfeat.load("mnist-capsules")
    large = np.pad(DIGITS[:2].repeat(3, 1).repeat(3, 2), [(0, 0), (2, 2), (2, 2)])
    assert_allclose(capsules.transform(large), EXPECTED["mnist-capsules"], atol=2e-3)
    assert_allclose(
        capsules.generate(large, [1, -2])[:, ::4, ::4], EXPECTED["mnist-capsules-drawn"], atol=2e-3
    )


def assert_resumes(name, model, data, **as_begun):
    "Carrying on from the checkpoint keeps its history, and ends as an unbroken run with the defaults of its day."
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(FIXTURES / f"{name}.safetensors", Path(folder, "checkpoint"))
        # With no seed of its own, the model can match only by reading the file.
        model.fit(data, checkpoint=copy)
    errors = [epoch["error"] for epoch in model.history_]
    assert errors[:3] == EXPECTED[name].tolist()

    unbroken = type(model)(**model.get_params() | {"random_state": 0} | as_begun).fit(data)
    assert_allclose(errors, [epoch["error"] for epoch in unbroken.history_], rtol=1e-3)
    for found, expected in zip(model.module_.parameters(), unbroken.module_.parameters(), strict=True):
        assert_allclose(found.detach(), expected.detach(), atol=1e-4)


def check_rbm_checkpoint():
    rbm = invfeat.RBM(4, learning_rate=0.1, momentum=0.5, persistent=True, sparsity=0.3, **TRAINING)
    assert_resumes("rbm-checkpoint", rbm, CENTRES.reshape(20, -1))


def check_capsules_checkpoint():
    capsules = invfeat.TransformingAutoencoder(2, n_recognition=2, n_generation=2, limit=1, **TRAINING)
    assert_resumes("capsules-checkpoint", capsules, CENTRES, border="zeros")


def check_gated_checkpoint():
    gated = invfeat.GatedRBM(3, n_factors=4, limit=1, **TRAINING)
    assert_resumes("gated-checkpoint", gated, CENTRES, border="zeros")


if __name__ == "__main__":
    checks = [function for name, function in globals().items() if name.startswith("check_")]
    failed = 0
    for check in checks:
        try:
            check()
            print("ok", check.__name__)
        except Exception:
            traceback.print_exc()
            print("FAILED", check.__name__)
            failed += 1
    raise SystemExit(failed)
