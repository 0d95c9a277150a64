"""Stop each long command with Ctrl-C and with kill -9: no file is damaged, and carrying on gives an unbroken run's result."""

import errno
import os
import resource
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
from invfeat.cli import main
from invfeat.core import training
from invfeat.core.packing import fingerprint
from invfeat.experiments.catalogue import EXPERIMENTS
from invfeat.experiments.runner import Cell, read_results

OLD = b"{}"  # an earlier output, which a stopped command must leave alone


def slow_square(seed, device):
    time.sleep(0.2)
    return {"square": seed**2}


def toy(runner):
    runner.run([Cell(str(seed), slow_square, {}, seed) for seed in range(8)])


def be_the_command(disk, arguments):
    "Checkpoints come at once, and there is one small experiment, so that short runs can be stopped part way."
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore Ctrl-C
    training.CHECKPOINT_SECONDS = 0.1
    EXPERIMENTS["toy"] = toy
    if disk == "full":  # a limit on the size of files stands in for a disk that fills during the write
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    main(arguments)


def start(command, out, disk="roomy"):
    "Run this script as `invfeat COMMAND --out OUT`, in the folder that holds `digits.npy`."
    program = [sys.executable, Path(__file__).resolve(), disk, *command.split(), "--out", out]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        program, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=FOLDER, env=environment, text=True
    )


def finish(process, status):
    _, errors = process.communicate(timeout=300)
    assert process.returncode == status, (process.returncode, errors)
    assert "Traceback" not in errors, errors
    return errors


def progress(folder, pattern):
    return {(path, path.stat().st_mtime_ns) for path in folder.glob(pattern)}


def check(command, pattern, result_of):
    "`pattern` matches the files that record progress."
    name = command.split()[0] + " --local" * ("--local" in command)
    unbroken = FOLDER / f"{name}.unbroken"
    finish(start(command, unbroken), 0)

    folder = FOLDER / name
    out = folder / "out"
    existing = out / "toy.json" if name == "reproduce" else out
    existing.parent.mkdir(parents=True)
    existing.write_bytes(OLD)
    for stop, status in (signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL):
        before = progress(folder, pattern)
        process = start(command, out)
        while progress(folder, pattern) == before and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
        finish(process, status)
        assert existing.read_bytes() == OLD

    finish(start(command, out), 0)
    assert result_of(out) == result_of(unbroken)
    assert not list(folder.rglob("*.lock"))
    print(f"invfeat {name} survives both", flush=True)


def check_full_disk():
    out = FOLDER / "full"
    out.write_bytes(OLD)
    errors = finish(start("train digits.npy --hidden 64 --epochs 1", out, disk="full"), 1)
    last_line = errors.splitlines()[-1]
    assert os.strerror(errno.EFBIG) in last_line and str(out) in last_line, errors
    assert out.read_bytes() == OLD
    assert not list(FOLDER.glob(".*.partial"))
    print("a failed write is named, and loses nothing", flush=True)


def check_second_job():
    "While one job is stopped part way, a second for its output is refused."
    out = FOLDER / "shared.npy"
    first = start("extract cifar10 digits.npy", out)
    while not progress(FOLDER, ".shared.npy.partial/*/[0-9]*") and first.poll() is None:
        time.sleep(0.005)
    first.send_signal(signal.SIGSTOP)
    try:
        assert "another job is writing" in finish(start("extract regular digits.npy", out), 1)
    finally:
        first.send_signal(signal.SIGCONT)
    finish(first, 0)
    assert out.read_bytes() == (FOLDER / "extract.unbroken").read_bytes()
    print("a second job is refused, and the first is unharmed", flush=True)


def check_closed_standard_error():
    "Progress that nobody reads ends the command, as a closed pipe ends any other."
    out = FOLDER / "unheard"
    process = start("train digits.npy --hidden 64 --epochs 1", out)
    process.stderr.close()
    assert process.wait(timeout=300) > 0
    assert not out.exists()
    print("a closed pipe for progress is a failure", flush=True)


def rbm_weights(path):
    return fingerprint(invfeat.load(path).dictionary_.module_)


def capsule_weights(path):
    return fingerprint(invfeat.load(path).module_)


def cell_results(out):
    return {name: record["result"] for name, record in read_results(out, "toy").items()}


def check_all():
    digits = np.pad(load_digits().images / 16, [(0, 0), (4, 4), (4, 4)])
    np.save(FOLDER / "digits.npy", digits)
    np.save(FOLDER / "larger.npy", digits[:100].repeat(2, 1).repeat(2, 2))
    cases = [
        ("train digits.npy --hidden 64 --epochs 100 --patches 5000", "*.checkpoint", rbm_weights),
        ("capsules digits.npy --capsules 4 --epochs 25", "*.checkpoint", capsule_weights),
        ("capsules larger.npy --local --epochs 3", "*.checkpoint", capsule_weights),
        ("extract cifar10 digits.npy", ".*.partial/*/[0-9]*", Path.read_bytes),
        ("reproduce toy", "out/toy/*.json", cell_results),
    ]
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(check, *case) for case in cases]
        for job in jobs:
            job.result()
    check_full_disk()
    check_second_job()
    check_closed_standard_error()


if __name__ == "__main__":
    if sys.argv[1:]:
        be_the_command(sys.argv[1], sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            FOLDER = Path(scratch)
            check_all()
