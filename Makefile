# `make run` and `make test` set up all that they need in .venv. They ask only for Python 3.11 or
# newer and a C++20 compiler.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CSRC := $(wildcard csrc/*.?pp csrc/*/*.?pp csrc/*/*/*.?pp)
CORE := pyproject.toml constraints.txt CMakeLists.txt $(CSRC)
CXX_FILES := $(CSRC) $(wildcard tests/*/*.cpp benchmarks/*.cpp)
export PATH := $(BIN):$(PATH)

.PHONY: run test lint sanitize bench scaling peak wheel

run: .venv/installed
	$(BIN)/majofast run -o results $(ARGS)

test: .venv/development
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

# Without `site`, Python skips the editable install and imports the instrumented copy.
sanitize: .venv/development
	$(INSTALL) --no-deps --upgrade --target build/sanitize -C cmake.define.MAJOFAST_SANITIZE=ON .
	PYTHONPATH=build/sanitize:$$($(BIN)/python -c "import site; print(site.getsitepackages()[0])") \
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 $(BIN)/python -S -P -m pytest --capture=sys \
		tests/wire/test_reference.py tests/wire/test_levels.py tests/wire/test_inputs.py \
		tests/wire/test_general.py $(ARGS)

bench: .venv/development
	$(BIN)/python -m pytest --import-mode=prepend benchmarks/test_solvers.py \
		benchmarks/test_general.py $(ARGS)

scaling: .venv/development
	$(BIN)/python benchmarks/scaling.py $(ARGS)

peak:
	mkdir -p build
	$(CXX) -std=c++20 -O3 -march=native -ffp-contract=off -fno-math-errno -DMAJOFAST_ISA=baseline \
		-Icsrc benchmarks/kernel_peak.cpp -o build/kernel_peak
	build/kernel_peak

# The wheel is built from the sdist, which tests the sdist too.
wheel: .venv/development
	rm -rf dist wheelhouse
	$(BIN)/python -m build -C cmake.define.MAJOFAST_WERROR=ON
	$(BIN)/auditwheel repair dist/*.whl

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(CORE) | .venv/bin/python
	$(INSTALL) --editable ".[ml]"
	touch $@

.venv/development: $(CORE) | .venv/bin/python
	$(INSTALL) --editable ".[ml,mpich,dev]"
	$(MAKE) .venv/kwant
	touch .venv/installed $@

# Kwant's published C files predate NumPy 2, so Cython must write them again.
.venv/kwant:
	$(INSTALL) cython setuptools wheel tinyarray
	CFLAGS='-O1 -g0' $(INSTALL) --use-pep517 --no-build-isolation \
		--config-settings=--build-option=--cython kwant
	touch $@
