PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: install run test test-quick test-all lint vendor docs bench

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

lint: .venv/installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# After a change to the versions of the console's libraries in package.json.
vendor: node_modules/.installed
	sh service/console/vendor/refresh.sh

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

node_modules/.installed: package.json package-lock.json
	npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@
