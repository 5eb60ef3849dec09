# Needs Python 3.11 or later and a C compiler. Each goal sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test test-slow lint benchmarks

example: .venv/plain
	$(BIN)/mdrgen compile examples/wet_grass/mdrgen.toml -o build/wet_grass
	$(BIN)/mdrgen verify build/wet_grass

test: .venv/with-test
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test-slow: .venv/with-test
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/with-benchmarks
	$(BIN)/python -m benchmarks

.venv/plain: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q mdrgen
	touch $@

.venv/with-%: .venv/plain
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
