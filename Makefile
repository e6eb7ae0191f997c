# Each target sets up .venv by itself. Without make, see docs/getting-started.md.
VENV ?= .venv
BIN := $(VENV)/bin
# The system's python3 is too old on macOS, so look for another beside it. On Intel Macs, numba's wheels end at 3.13.
IS_SUITABLE := import platform, sys; \
	intel_mac = (platform.system(), platform.machine()) == ("Darwin", "x86_64"); \
	sys.exit(sys.version_info < (3, 11) or intel_mac and sys.version_info >= (3, 14))
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c '$(IS_SUITABLE)' 2>/dev/null && echo $$python && break; done)
# The pinned versions lack wheels for Intel Macs and for macOS before 15, so there pip chooses.
PINS := $(if $(filter Darwin,$(shell uname -s)),,--constraint constraints.txt)
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --prefer-binary $(PINS) --editable

.PHONY: demo test check pins

demo: $(VENV)/.installed
	@$(BIN)/humdex demo

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest $(PYTEST_ARGS)

check: $(VENV)/.installed-test,check,bench
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python protos/generate.py --check

# Keeps the versions that still fit; `make pins UPGRADE=--upgrade` takes the newest.
pins: $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra test --extra check --extra bench --universal --python-version 3.11 \
		--quiet --no-annotate --custom-compile-command "make pins" --output-file constraints.txt $(UPGRADE)

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "humdex needs Python 3.11 or newer, and on an Intel Mac at most 3.13." \
		"Name one with: make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing humdex into $(VENV), once. This takes about a minute."
	@$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[$*]"
	@touch $@ $(VENV)/.installed
