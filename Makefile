# Each target makes the environment that it needs, in .venv/.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo install test lint docs

demo: install ## Lint the bundled example. It has findings on purpose.
	$(BIN)/xlalint --exit-zero examples/benchmark.py

install: $(VENV)/.installed ## The linter alone, without torch.

test: $(VENV)/.installed-dev ## Install everything, torch_xla too where it has a wheel, and test.
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/.installed-dev ## ruff on all code, and mypy --strict on the source.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: install ## Regenerate docs/rules/ from the docstrings in rules/.
	$(BIN)/python -m xlalint.report.pages docs/rules

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit("xlalint needs Python 3.10 or later: set PYTHON" if sys.version_info < (3, 10) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/.installed
