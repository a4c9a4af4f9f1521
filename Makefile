PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lint docs pins

run: .venv/installed
	@$(BIN)/sagekin

demo: .venv/installed-mcp
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

# Many tests wait for a server, so three suit two cores. A real model wants them all, and runs alone.
test: lint
	$(BIN)/pytest -m "not model" --numprocesses 3 --dist loadfile
	$(BIN)/pytest -m model

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/reference.py > docs/commands.md

# Move every dependency to its newest release that fits pyproject.toml.
pins: .venv/installed
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) src/sagekin/platforms.py
	@echo "Setting up .venv. This happens once." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@$(BIN)/python -m compileall -q src
	@touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
