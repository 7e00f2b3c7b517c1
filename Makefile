PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-slurm bench peers lint install

run: install
	$(BIN)/samemodel run

test: install
	$(BIN)/pytest -n 2 --dist loadfile

# Needs root and Debian 12: see docs/cluster.md.
test-slurm: install
	tests/slurm/cluster.sh $(BIN)/pytest -m slurm tests/slurm

# About 35 minutes on two cores, which should be idle. Needs micromamba: see docs/speed.md.
bench: install peers
	$(BIN)/python benchmarks/speed/bench.py $(BENCH)

peers: .peers/installed

.peers/installed: benchmarks/speed/peers/requirements.txt
	micromamba create --yes --quiet --prefix $(CURDIR)/.peers --channel conda-forge 'llama.cpp=*=cpu*' python=3.12 pip
	.peers/bin/pip install --quiet --requirement $<
	.peers/bin/python benchmarks/speed/peers/to_gguf.py .peers/model.gguf
	touch $@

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
