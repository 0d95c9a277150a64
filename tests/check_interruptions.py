"""Stop each long command with Ctrl-C and with kill -9: no file is damaged, and carrying on gives an unbroken run's result."""

import errno
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import invfeat
from invfeat.core.packing import fingerprint

# Checkpoints come at once, and there is one small experiment, so that short runs can be stopped part way.
PROGRAM = """
import signal, sys, time, invfeat.core.training
from invfeat.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
invfeat.core.training.CHECKPOINT_SECONDS = 0.1
if sys.argv[1] == "reproduce":
    from invfeat.experiments.catalogue import EXPERIMENTS
    from invfeat.experiments.runner import Cell
    cell = lambda seed, device: time.sleep(0.2) or {"square": seed**2}
    EXPERIMENTS["toy"] = lambda runner: runner.run([Cell(str(seed), cell, {}, seed) for seed in range(8)])
main(sys.argv[1:])
"""
OLD = b"{}"


def start(arguments, out, prelude=""):
    command = [sys.executable, "-c", prelude + PROGRAM, *map(str, arguments), "--out", out]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment, text=True
    )


def finish(process, status):
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == status and "Traceback" not in errors, (process.returncode, errors)
    return errors


def progress(folder, pattern):
    return {(path, path.stat().st_mtime_ns) for path in folder.glob(pattern)}


def check(arguments, pattern, result_of):
    "`pattern` matches the files that record progress."
    (folder := FOLDER / arguments[0]).mkdir()
    unbroken, out = FOLDER / f"{arguments[0]}.unbroken", folder / "out"
    finish(start(arguments, unbroken), 0)
    existing = out / "toy.json" if arguments[0] == "reproduce" else out
    existing.parent.mkdir(exist_ok=True)
    existing.write_bytes(OLD)
    for stop, status in (signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL):
        before, process = progress(folder, pattern), start(arguments, out)
        while progress(folder, pattern) == before and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        finish(process, status)
        assert existing.read_bytes() == OLD
    finish(start(arguments, out), 0)
    assert result_of(out) == result_of(unbroken)
    print(f"invfeat {arguments[0]} survives both", flush=True)


def check_full_disk(data):
    "A limit on the size of files stands in for a disk that fills during the write."
    (out := FOLDER / "full").write_bytes(OLD)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    errors = finish(start(["train", data, "--hidden", 64, "--epochs", 1], out, limit), 1)
    last = errors.splitlines()[-1]
    assert os.strerror(errno.EFBIG) in last and str(out) in last, errors
    assert out.read_bytes() == OLD and not list(FOLDER.glob(".*.partial"))
    print("a failed write is named, and loses nothing", flush=True)


def weights(path):
    model = invfeat.load(path)
    return fingerprint(getattr(model, "dictionary_", model).module_)


def cells(out):
    return {name: cell["result"] for name, cell in json.loads((out / "toy.json").read_text()).items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        FOLDER = Path(scratch)
        np.save(data := FOLDER / "digits.npy", np.pad(load_digits().images / 16, [(0, 0), (4, 4), (4, 4)]))
        jobs = [
            pool.submit(
                check,
                ["train", data, "--hidden", 64, "--epochs", 100, "--patches", 5000],
                "*.checkpoint",
                weights,
            ),
            pool.submit(check, ["capsules", data, "--capsules", 4, "--epochs", 25], "*.checkpoint", weights),
            pool.submit(check, ["extract", "cifar10", data], ".*.partial/*/[0-9]*", Path.read_bytes),
            pool.submit(check, ["reproduce", "toy"], "out/toy/*.json", cells),
            pool.submit(check_full_disk, data),
        ]
        for job in jobs:
            job.result()
