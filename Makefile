PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

.PHONY: demo install test lint constraints

demo: .venv/serving
	$(BIN)/tamiz demo $(ARGS)

install: .venv/development

test: .venv/development
	$(BIN)/pytest $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Pins what pyproject.toml asks for, keeping the versions that are already pinned.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --output-file constraints.txt pyproject.toml

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/serving: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[cpu]'
	touch $@

.venv/development: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[cpu,train]' --group dev
	touch $@ .venv/serving
