PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/brainlike demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python benchmarks/run.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
