# `make run` and `make test` set up all that they need in .venv. They ask only for Python 3.11 or
# newer and a C++20 compiler.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
CSRC := $(wildcard csrc/*.?pp csrc/*/*.?pp csrc/*/*/*.?pp)
CORE := pyproject.toml CMakeLists.txt $(CSRC)
CXX_FILES := $(CSRC) $(wildcard tests/*/*.cpp benchmarks/*.cpp)
export PATH := $(BIN):$(PATH)

# A CPU build of torch is a tenth of the size of PyPI's for Linux, which brings CUDA.
TORCH ?= torch
ifeq ($(shell uname)$(shell command -v nvidia-smi),Linux)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
endif

# One worker for each core, and so one thread for each worker's BLAS.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest \
	--numprocesses auto --maxprocesses 8 --dist loadfile

.PHONY: run test quick docs torch kwant lint sanitize bench scaling peak wheel

run: .venv/installed
	$(BIN)/majofast run -o results $(ARGS)

test: .venv/development
	$(PYTEST) $(ARGS)

quick: .venv/development
	$(PYTEST) -m "not slow" $(ARGS)

docs: .venv/development
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs
	@echo "Open build/docs/index.html"

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

# Without `site`, Python skips the editable install and imports the instrumented copy.
sanitize: .venv/development
	$(INSTALL) --no-deps --upgrade --target build/sanitize \
		--config-settings=cmake.define.MAJOFAST_SANITIZE=ON .
	PYTHONPATH=build/sanitize:$$($(BIN)/python -c "import site; print(site.getsitepackages()[0])") \
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 $(BIN)/python -S -P -m pytest --capture=sys \
		tests/wire/test_reference.py tests/wire/test_levels.py tests/wire/test_inputs.py \
		tests/wire/test_general.py $(ARGS)

bench: .venv/development
	$(BIN)/python -m pytest --import-mode=prepend benchmarks/test_solvers.py \
		benchmarks/test_responses.py benchmarks/test_gradients.py $(ARGS)

scaling: .venv/development
	$(BIN)/python benchmarks/scaling.py $(ARGS)

# As in CMakeLists.txt, only GCC below AVX-512 is told to interleave.
peak: INTERLEAVE = $(shell $(CXX) -march=native -dM -E - </dev/null | \
	grep -qE '__AVX512F__|__clang__' || echo -fschedule-insns -fsched-pressure)
peak:
	mkdir -p build
	$(CXX) -std=c++20 -O3 -march=native -ffp-contract=off -fno-math-errno -DMAJOFAST_ISA=baseline \
		$(INTERLEAVE) -Icsrc benchmarks/kernel_peak.cpp -o build/kernel_peak
	build/kernel_peak

# The wheel is built from the sdist, which tests the sdist too.
wheel:
	rm -rf dist wheelhouse
	$(PYTHON) -m venv build/packaging
	build/packaging/bin/pip install --quiet auditwheel build patchelf
	build/packaging/bin/python -m build -C cmake.define.MAJOFAST_WERROR=ON
	PATH="$(CURDIR)/build/packaging/bin:$$PATH" auditwheel repair dist/*.whl

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(CORE) | .venv/bin/python
	$(MAKE) torch
	$(INSTALL) --editable ".[ml]"
	touch $@

.venv/development: $(CORE) | .venv/bin/python
	$(MAKE) torch
	$(INSTALL) --editable ".[ml,mpich,dev]"
	$(MAKE) .venv/kwant
	touch .venv/installed $@

# One that is installed, or in pip's find-links, spares the download.
torch:
	$(INSTALL) --no-compile --no-deps --no-index "$(TORCH)" 2>/dev/null || \
		$(INSTALL) --no-compile --no-deps $(TORCH_INDEX:%=--index-url %) "$(TORCH)"

.venv/kwant:
	$(MAKE) kwant
	touch $@

# Kwant's published C files predate NumPy 2, so Cython must write them again.
kwant:
	$(INSTALL) cython setuptools wheel tinyarray
	CFLAGS='-O1 -g0' $(INSTALL) --use-pep517 --no-build-isolation \
		--config-settings=--build-option=--cython kwant==1.5.0
