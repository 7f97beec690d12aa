PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo lab test test-release notebooks export chromium
.PHONY: docs find-quarto quarto paper bench bench-peers

demo: $(VENV)/.installed
	$(BIN)/fairsynth-edu demo

lab: $(VENV)/.installed
	$(BIN)/fairsynth-edu lab

# tests/test_exports.py is the check that the modules match their notebooks.
test: $(VENV)/.installed-dev chromium notebooks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

# The slow tests, then the built site in a browser and three kinds of install.
test-release: docs chromium
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile -m slow
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/release

notebooks: $(VENV)/.installed-dev
	$(BIN)/python -m tools.run_notebooks

docs: find-quarto notebooks
	$(BIN)/python -m tools.build_site

find-quarto: $(VENV)/.installed-dev
	$(BIN)/python -m tools.build_site --find-quarto

quarto:
	command -v quarto || test -x .venv-quarto/bin/quarto || \
		micromamba create --yes --quiet --prefix ./.venv-quarto --channel conda-forge quarto=1.9.38

# make paper ARGS=--quick; make paper ARGS=--dask
paper: $(VENV)/.installed-dev
	$(BIN)/python -m paper $(ARGS)

# make bench; make bench TABLES=folder ARGS="--seeds 5"; make bench PEERS=1
bench: $(VENV)/.installed $(if $(PEERS),bench-peers)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.tables $(if $(TABLES),"$(TABLES)") $(ARGS)

# TVAE=1 adds TVAE.
bench-peers: $(VENV)/.installed .venv-peers/.installed
	$(BIN)/python -m benchmarks.peers .venv-peers/bin/python $(if $(TVAE),--tvae)

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	.venv-peers/bin/python -m pip install --quiet --no-deps mostlyai-engine==2.7.3 ctgan==0.12.1
	touch $@

export: $(VENV)/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/nbdev-clean
	$(BIN)/nbdev-export

# The browser tests use $CHROMIUM, or the chromium on PATH, or else Playwright's own.
chromium: $(VENV)/.installed-dev
	@if [ -n "$$CHROMIUM" ] || command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release; then \
		apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy chromium; \
	else $(BIN)/playwright install chromium; fi

$(BIN)/python:
	@echo "Making an environment in $(VENV). Installing into it takes a few minutes."
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ $(VENV)/.installed
