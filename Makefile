PYTHON ?= python3
USERS_PYTHON ?= python3.15
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
READY := .venv/.ready
LOWEST := .venv-lowest

.PHONY: demo test test-lowest test-docs coverage lint export outputs readme docs bench gpu quarto

demo: .venv/.installed  ## Try invfeat on bundled images, and write invfeat-demo/index.html
	$(BIN)/invfeat demo
	@echo "To use the invfeat command in this shell, run: source .venv/bin/activate"

# Two notebooks run at a time, so each gets one thread.
test: $(READY)  ## Run every notebook, and check what is released; with INVFEAT_DATA set, on real data too
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/nbdev_test --n-workers 2 --do-print
	$(BIN)/python tests/check_released.py
	$(BIN)/python tests/check_fixtures.py

test-lowest: $(LOWEST)/.ready  ## The same tests, on the lowest versions that settings.ini allows
	$(MAKE) test BIN=$(CURDIR)/$(LOWEST)/bin READY=

test-docs: $(READY)  ## Run the README's and the tutorials' examples, after a plain `pip install .`
	$(BIN)/python tests/check_examples.py $(USERS_PYTHON)

coverage: $(READY)  ## Run the notebooks' tests against the exported package, and report the lines reached
	$(BIN)/coverage run tests/run_exported.py
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

lint: $(READY)  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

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
	find _docs -name '*.html' | xargs perl -0pi -e 's{<script (src="https://cdn|type="application/javascript">define).*?</script>}{}gs'

# A forced OpenBLAS kernel would slow the peers.
bench: $(READY)  ## Time each job beside its peer, on the CPU and on a GPU if there is one
	$(BIN)/python -m pip install --quiet torchgeo
	CUDA_VISIBLE_DEVICES= env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/cpu.py
	CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/routes.py
	CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/breadth.py
	CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/memory.py
	$(BIN)/python -m pip install --quiet statsmodels && $(BIN)/python -m pip install --quiet --no-deps tmeasures==1.2.11
	CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/audit.py
	CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/motion.py
	$(BIN)/python benchmarks/gpu.py
	if [ -n "$$INVFEAT_DATA" ]; then CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/jobs.py; fi
	if [ -n "$$INVFEAT_DATA" ]; then CUDA_VISIBLE_DEVICES= $(BIN)/python benchmarks/precision.py one_layer quick normal; fi

gpu: $(READY)  ## On a CUDA GPU, check every GPU path against the plain one, then time them
	$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("There is no CUDA GPU.")'
	$(BIN)/python tests/check_gpu.py
	$(BIN)/python benchmarks/gpu.py
	$(BIN)/python benchmarks/precision.py

# Without this check, nbdev would try to install Quarto with sudo.
quarto:
	@command -v quarto >/dev/null || { echo "Quarto is not on the PATH; see https://quarto.org"; exit 1; }

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: settings.ini setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.ready: settings.ini setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	ln -sf nbdev-test $(BIN)/nbdev_test
	touch $@

$(LOWEST)/.ready: settings.ini setup.py pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -n -e 's/^ *\(.*\)>=/\1==/p' -e 's/^ *\(nbdev==\)/\1/p' -e 's/^ *\(execnb==\)/\1/p' settings.ini > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install --quiet --no-compile --requirement $(LOWEST)/pins.txt pandas timm transformers scikit-image opencv-python-headless --editable .
	ln -sf nbdev-test $(LOWEST)/bin/nbdev_test
	touch $@
