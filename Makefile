PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
READY := .venv/.ready

.PHONY: demo test coverage lint export outputs readme docs bench gpu quarto

demo: $(READY)  ## Learn features from bundled images and write invfeat-demo/index.html
	$(BIN)/invfeat demo

# Two notebooks run at a time, so each gets one thread.
test: $(READY)  ## Run every notebook; with INVFEAT_DATA set, the cells on real data too
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 nbdev_test --n-workers 2 --do-print

coverage: $(READY)  ## Run the notebooks' tests against the exported package, and report the lines reached
	$(BIN)/coverage run tests/run_exported.py
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: $(READY)  ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

export: $(READY)  ## Regenerate the package from the notebooks
	$(BIN)/nbdev-export

outputs: export  ## Rerun the notebooks and store their pictures and tables
	$(BIN)/nbdev_test --n-workers 0 --save --flags slow
	$(BIN)/nbdev-clean

readme: $(READY) quarto  ## Regenerate README.md from nbs/index.ipynb
	$(BIN)/nbdev-readme

# Quarto loads jQuery from the web for any HTML output. Our tables need none, and the site must work offline.
docs: $(READY) quarto  ## Build the site in _docs
	$(BIN)/nbdev-docs
	perl -0pi -e 's{<script (src="https://cdn|type="application/javascript">define).*?</script>}{}gs' _docs/*.html

# A forced OpenBLAS kernel would slow the peers.
bench: $(READY)  ## Time each job beside its peer, on the CPU and on a GPU if there is one
	CUDA_VISIBLE_DEVICES= env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/cpu.py
	CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/breadth.py
	CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/memory.py
	$(BIN)/python benchmarks/gpu.py

gpu: $(READY)  ## On a CUDA GPU, check every GPU path against the plain one, then time them
	$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("There is no CUDA GPU.")'
	$(BIN)/python tests/check_gpu.py
	$(BIN)/python benchmarks/gpu.py
	$(BIN)/python benchmarks/precision.py

# Without this check, nbdev would try to install Quarto with sudo.
quarto:
	@command -v quarto >/dev/null || { echo "Quarto is not on the PATH; see https://quarto.org"; exit 1; }

$(READY): settings.ini setup.py pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	ln -sf nbdev-test $(BIN)/nbdev_test
	touch $@
