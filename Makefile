PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slurm lint install

run: install
	$(BIN)/samemodel run

test: install
	$(BIN)/pytest -n 2 --dist loadfile

# Needs root and Debian 12: see docs/cluster.md.
test-slurm: install
	tests/slurm/cluster.sh $(BIN)/pytest -m slurm tests/slurm

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
