PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: install run test test-quick test-all lint docs bench

install: .venv/installed
	$(BIN)/python -m compileall -q rulemine core service worker migrations
	$(BIN)/rulemine compile

run: install
	$(BIN)/rulemine serve --demo

test: install .venv/installed-dev
	$(PYTEST) -m "not long"

test-quick: install .venv/installed-dev
	$(PYTEST) -m "not slow"

test-all: install .venv/installed-dev
	$(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m docs.generate

bench: install .venv/installed-dev .venv/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) -e .
	@touch $@

.venv/installed-%: .venv/installed
	$(PIP) -e '.[$*]'
	@touch $@
