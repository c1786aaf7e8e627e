PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
PYTEST := $(BIN)/pytest
IN_PARALLEL := --numprocesses=auto --dist=loadfile
DEMO := build/demo

# Tests start crossarm hundreds of times, and each would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-acl test-acl-whole test-arm64 test-backends test-differential test-long test-original-crash test-toolchains test-system test-unit lint bench clean

demo: $(INSTALLED)
	rm -rf $(DEMO)
	$(BIN)/crossarm init $(DEMO)
	$(BIN)/crossarm -C $(DEMO) build --target rpi4 --target native
	$(BIN)/crossarm -C $(DEMO) run --target rpi4
	$(BIN)/crossarm -C $(DEMO) run --target native

# Needs no root and no system compiler.
test: $(INSTALLED)
	$(PYTEST) $(IN_PARALLEL)

# Starts no process, and takes seconds. `test` includes it.
test-unit: $(INSTALLED)
	$(PYTEST) tests/unit

# Builds a tailored Arm Compute Library, and downloads a prebuilt one.
test-acl: $(INSTALLED)
	$(PYTEST) -m acl

# Builds the whole Arm Compute Library and tries its options, which takes most of an hour.
test-acl-whole: $(INSTALLED)
	$(PYTEST) -m acl_whole

# Installs crossarm's wheel on an emulated Graviton2, and builds and runs there. Needs no root.
test-arm64: $(INSTALLED)
	$(PYTEST) -m arm64 --durations=0

# Builds every recipe and compares what it computes with a reference, which takes hours.
test-backends: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[backends]'
	$(PYTEST) -m backends

# Builds ONNX Runtime on an old-ABI ACL and on Debian's, and sees the refused pair crash. Takes hours.
test-original-crash: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable '.[backends]'
	$(PYTEST) -m original_crash

# Compares cached builds with clean ones after 200 random edits, for each build system. Needs autoconf.
test-differential: $(INSTALLED)
	$(PYTEST) --numprocesses=auto -m differential

# What .ci/run has no time for. Needs the Debian packages that it installs.
test-long: $(INSTALLED)
	$(PYTEST) -m long

# Every target, toolchain provider and build system. Needs the Debian packages that .ci/run installs.
test-toolchains: $(INSTALLED)
	$(PYTEST) -m toolchains

# Needs the Debian packages that .ci/run installs.
test-system: $(INSTALLED)
	$(PYTEST) $(IN_PARALLEL) -m "system and not long"

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	status=0; for each in wrapper audit ratios; do $(BIN)/python benchmarks/$$each.py || status=1; done; exit $$status

clean:
	rm -rf $(VENV) build dist

# Debian's python3 has no ensurepip without python3-venv, which takes root; its pip will do.
$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crossarm needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { $(PYTHON) -m venv --without-pip $(VENV) && $(PYTHON) -m pip --python $(BIN)/python install pip; }
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
