#!/usr/bin/env bash
# Install the last commit as a wheel, as an sdist and from git, each in a fresh environment, and use it there.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$repository" clone
python3 -m venv builder
builder/bin/pip install --quiet build
builder/bin/python -m build --outdir dist clone >/dev/null
rm -rf clone

for source in dist/*.whl dist/*.tar.gz "git+file://$repository"; do
    python3 -m venv --clear fresh
    fresh/bin/pip install --quiet --no-compile "$source"
    fresh/bin/invfeat demo 2>/dev/null
    fresh/bin/python - <<'PYTHON'
from importlib import resources, util
import numpy, invfeat, invfeat.widgets
assert util.find_spec("nbdev") is None and (resources.files("invfeat") / "py.typed").is_file()
assert invfeat.load("cifar10").transform(numpy.zeros((2, 32, 32, 3))).shape == (2, 12_800)
PYTHON
    echo "installed and ran: $source"
done
