PYTHON ?= python3

.PHONY: run test lint

run: .venv/.installed
	@.venv/bin/accentsep analyze --data demo-sentences

test: .venv/.installed-test
	.venv/bin/python -m pytest -n 2 --dist worksteal

lint: .venv/.installed-lint
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-%: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable ".[$*]"
	@touch $@
