"""Run the examples in the README, the tutorials and the page of commands, as a new user would.

They get a fresh environment of the Python that is named, with a plain `pip install .`, and small stand-ins for
the user's files and for downloads. Assertions are off, since the stand-ins are not what they describe;
`make test` checks those.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import tifffile
import timm
from PIL import Image
from safetensors.torch import save_file
from sklearn.datasets import load_sample_images

ROOT = Path(__file__).resolve().parents[1]
NEEDS_TIMM = ROOT / "nbs/tutorials/20_your_network.ipynb"
PAGES = [ROOT / "README.md", ROOT / "nbs/reference/15_commands.ipynb", *ROOT.glob("nbs/tutorials/*.ipynb")]
MY_MODELS = """
import torch
from torch import nn

def new():
    redder = nn.Linear(3, 2, bias=False)
    redder.weight.data = torch.tensor([[1.0, 0, -1], [-1, 0, 1]])
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), redder)

old = new
"""


def write_video(path, frames):
    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", rate=25, width=frames.shape[2], height=frames.shape[1])
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode())


def write_users_files(folder):
    temple, flower = load_sample_images().images
    random = np.random.default_rng(0)
    for index in range(12):
        for label, photo in {"sky": temple[:100, 400:], "flower": flower[160:, 240:]}.items():
            (folder / "photos" / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo[4 * index :, 6 * index :][:32, :32]).save(
                folder / f"photos/{label}/{index}.jpg"
            )
        for number, part in enumerate(["train/dry", "train/wet", "test/dry", "test/wet"]):
            (folder / "eurosat-13" / part).mkdir(parents=True, exist_ok=True)
            tile = random.integers(300, 3000, (16, 16, 13), np.uint16) + 200 * (number % 2)
            path = folder / f"eurosat-13/{part}/{index}.tif"
            tifffile.imwrite(path, tile, photometric="minisblack", planarconfig="contig")
    for copy in "new-photos", "my-images":
        shutil.copytree(folder / "photos/flower", folder / copy)
    shutil.copytree(folder / "eurosat-13/test/wet", folder / "new-tiles")

    pan = np.stack([temple[200:264, left : left + 64] for left in range(100, 110)])
    (folder / "my-footage").mkdir()
    for name in "clip.mp4", "holiday.mp4", "my-footage/clip.mp4":
        write_video(folder / name, pan)
    tifffile.imwrite(folder / "stack.tif", pan, photometric="rgb")
    (folder / "my_models.py").write_text(MY_MODELS)


def write_download(hub):
    "ResNet-18 with random weights, where Hugging Face's client keeps what it has fetched."
    model = hub / "models--timm--resnet18.a1_in1k"
    commit = "0" * 40
    for part in "refs", f"snapshots/{commit}":
        (model / part).mkdir(parents=True)
    (model / "refs/main").write_text(commit)
    save_file(timm.create_model("resnet18").state_dict(), model / f"snapshots/{commit}/model.safetensors")


def examples(page):
    "A page's shell blocks, but for those that build the clone; and all the Python that it shows."
    text = page.read_text(encoding="utf-8")
    python = re.findall(r"``` ?python\n(.*?)```", text, re.DOTALL)
    if page.suffix == ".ipynb":
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
        text = "\n".join(source for kind, source in cells if kind == "markdown")
        python = [
            source for kind, source in cells if kind == "code" and not re.search("hide|echo: false", source)
        ]
    shell = [block for block in re.findall(r"``` ?sh\n(.*?)```", text, re.DOTALL) if "make " not in block]
    assert shell, f"{page.name} has no commands"
    return "\n".join(shell), "\n".join(python)


def run(page):
    folder = shutil.copytree(SCRATCH / "files", SCRATCH / page.stem)
    shell, python = examples(page)
    for program in ["bash", "-exc", shell], ["python", "-Oc", python]:
        done = subprocess.run(program, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
        assert done.returncode == 0, f"{page.name}:\n{done.stderr[-3000:]}"
    print(f"the examples in {page.name} run", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    SCRATCH = Path(scratch)
    # Building leaves files in the folder that is built.
    clone = shutil.copytree(
        ROOT, SCRATCH / "clone", ignore=shutil.ignore_patterns(".*", "_docs", "_proc", "nbs")
    )
    subprocess.run([sys.argv[1], "-m", "venv", SCRATCH / "fresh"], check=True)
    subprocess.run([SCRATCH / "fresh/bin/pip", "install", "--quiet", "--no-compile", clone], check=True)
    write_users_files(SCRATCH / "files")
    write_download(SCRATCH / "hub")
    ENVIRONMENT = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "INVFEAT_DATA")
    }
    ENVIRONMENT |= {
        "PATH": f"{SCRATCH / 'fresh/bin'}{os.pathsep}{os.defpath}",
        "HF_HUB_CACHE": str(SCRATCH / "hub"),
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
    }
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run, [page for page in PAGES if page != NEEDS_TIMM]))
    del ENVIRONMENT["OMP_NUM_THREADS"]
    run(NEEDS_TIMM)  # last, so that no other page finds timm installed
