PYTHON ?= python3
BIN := .venv/bin

# hnswlib is compiled on install. A build tuned to this processor could crash on another,
# and pip's cache may carry it there.
export HNSWLIB_NO_NATIVE := 1

.PHONY: demo test test-st clients test-clients test-install test-windows check-wheels lint reference simulate

demo: .venv/.base
	PATH="$(CURDIR)/$(BIN):$$PATH" sh fixtures/demo.sh

test: .venv/.dev
	$(BIN)/pytest -n 2 -rsfE

# The tests of the `st` extra. This installs PyTorch, which takes 1.4 GB or more.
test-st: .venv/.st
	$(BIN)/pytest -rsfE -m st tests/index

# The real agent clients. Their tests need Linux, Node 20 and network namespaces.
clients: .venv/clients/package.json

test-clients: .venv/.dev clients
	PPS_CLIENTS=.venv/clients/node_modules $(BIN)/pytest -n 2 -rsfE tests/clients

# The README's quick start, from a wheel and from a git URL.
test-install: .venv/.dev clients
	$(BIN)/pip install --quiet uv
	PPS_CLIENTS=.venv/clients/node_modules PPS_UV=$(BIN)/uv $(BIN)/pytest tests/clients/test_quick_start.py

.venv/clients/package.json: tests/clients/package.json | $(BIN)/pip
	mkdir -p $(@D) && cp $< $@
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund || (rm $@; exit 1)

# Windows' Python under wine. CONTRIBUTING.md says what these two need.
test-windows: .venv/.base
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/systems/wine.sh -m pytest -rsfE @tests/systems/portable.txt

check-wheels:
	tests/systems/wheels.sh

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m manual.reference

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.base

# PyTorch first and by version, so that pip takes a CPU build where one is offered.
.venv/.st: .venv/.dev
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[st]'
	touch $@

SEEDS ?= 0:10000
PROCESSES ?= 1

simulate: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m simulation --seeds $(SEEDS) --processes $(PROCESSES)
