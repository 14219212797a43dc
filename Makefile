PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-slow test-pytorch lint

demo: $(VENV)/installed
	$(BIN)/swjax sweep --config=quickstart

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

test-slow: $(VENV)/installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow

# The manual's recipe for PyTorch, which `test` skips where that large package is missing.
test-pytorch: $(VENV)/installed-dev
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pytest -q tests/results/test_export.py

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
