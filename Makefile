PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/ready
	$(BIN)/slimsvm design example:watch

test: .venv/ready-test
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/ready-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[mcu]'
	touch $@

.venv/ready-%: .venv/ready
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
