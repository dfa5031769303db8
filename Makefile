# `make demo` and `make test` need only Python 3.11 or later: each installs what it uses.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# For `make bench`: a SemanticKITTI folder, predictions for it, and a checkout of its devkit.
SCANS ?=
PREDICTIONS ?=
DEVKIT ?=
ONLY ?=

.PHONY: demo test kernels quick lint lint-js bench docs clean
.DELETE_ON_ERROR:

demo: $(VENV)/with-learn
	@$(BIN)/lidartools compile
	@mkdir -p demo
	@PATH="$(BIN):$$PATH" $(MAKE) --no-print-directory -C demo -f ../examples/demo/Makefile

# The workers share the cores, so libraries' idle threads must sleep and not spin.
PYTEST := OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto

test: $(VENV)/with-dev
	$(MAKE) --no-print-directory -j 2 kernels lint
	$(PYTEST)

kernels: $(VENV)/with-dev
	$(BIN)/lidartools compile

# Reading, scoring, exporting and stored files, in process.
QUICK := tests/stored tests/formats tests/test_project.py \
    $(addprefix tests/commands/test_,columns.py describe.py evaluate.py label_sets.py pairing.py reading.py)

quick: $(VENV)/with-dev
	LIDARTOOLS_TEST_DATA= $(PYTEST) -q --quick -rfE $(QUICK)

lint: $(VENV)/with-dev lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

ifeq ($(shell command -v npm),)
lint-js:
	@echo "Skipping ESLint: Node.js is not installed."
else
lint-js: node_modules/.package-lock.json
	npm run --silent lint
endif

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(if $(SCANS),--scans "$(SCANS)") \
	    $(if $(PREDICTIONS),--predictions "$(PREDICTIONS)") $(if $(DEVKIT),--devkit "$(DEVKIT)") $(ONLY)

docs: $(VENV)/with-dev
	$(BIN)/python docs/write_commands.py

clean:
	rm -rf demo build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	$(BIN)/python -m compileall -q lidartools
	touch $@
