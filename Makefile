PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

PORT ?= 4566

.PHONY: run test lint local-cloud localstack bench faults

# make run URL=https://example.org/ [FLAGS="--depth 2"]
# The URL reaches the shell as a variable, unexpanded, so that &, quotes and $ in it stay text.
unexport URL
run: export START_URL := $(value URL)
run: $(VENV)/.installed
	@exec $(BIN)/silkline run $${START_URL:+"$$START_URL"} $(FLAGS)

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 3 --dist loadgroup $(FLAGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# docs/performance.md describes these. The peers get an environment of their own.
bench: build/bench/.installed
	build/bench/bin/python -m tests.benchmarks --sites $(SITES) --more-sites $(MORE_SITES) --pages $(PAGES)

faults: build/bench/.installed
	FUZZ_ROUNDS=100000 build/bench/bin/python -m pytest -q tests/unit/test_fuzzing.py
	build/bench/bin/python -m tests.benchmarks.api_fuzzing
	build/bench/bin/python -m tests.benchmarks.faults $(FLAGS)

build/bench/.installed: requirements.txt tests/benchmarks/requirements.txt
	$(PYTHON) -m venv build/bench
	build/bench/bin/pip install --quiet --requirement requirements.txt --editable .
	build/bench/bin/pip install --quiet --requirement tests/benchmarks/requirements.txt
	build/bench/bin/python -m compileall -q shared
	@touch $@

# The AWS stack on this machine: without Docker, and with it.
local-cloud: $(VENV)/.installed-dev
	@PYTHONPATH=. exec $(BIN)/python localstack/local_cloud.py $(PORT)

localstack: $(VENV)/.installed
	PYTHON=$(BIN)/python localstack/up.sh

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Silkline needs Python 3.11 or later: name one with make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing Silkline into $(VENV)"
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.txt --editable .
	@$(BIN)/python -m compileall -q shared
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	@echo "Installing the test tools"
	@$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt
	@touch $@
