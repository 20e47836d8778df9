PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

PORT ?= 4566

.PHONY: run test lint local-cloud localstack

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
