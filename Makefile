PYTHON ?= python3
BIN := .venv/bin

# hnswlib is compiled on install. A build tuned to this processor could crash on another,
# and pip's cache may carry it there.
export HNSWLIB_NO_NATIVE := 1

.PHONY: demo test lint reference simulate

demo: .venv/.base
	PATH="$(CURDIR)/$(BIN):$$PATH" sh fixtures/demo.sh

test: .venv/.st
	$(BIN)/pytest -n 2 -rsfE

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
