# Every target sets up what it needs, in .venv.
PYTHON ?= $(shell command -v python3.15 || command -v python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
KERNELS := $(shell find mrfteach -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test lab build lint site bench performance test-bounds test-sanitize clean

demo: build
	$(BIN)/mrfteach demo $(ARGS)

test: build .venv/has-lab .venv/group-test
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

# A copy, so that what you write stays out of the checkout's own lectures and sheets.
lab: build .venv/has-lab
	$(BIN)/mrfteach course my-course --open

lint: build .venv/has-lab .venv/group-test .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/mypy

site: build .venv/has-lab .venv/group-site
	$(BIN)/python docs/build.py build/site

bench: build .venv-bench/has-peers
	.venv-bench/bin/python -m benchmarks $(ARGS)

# Rewrites the table and the chart of docs/performance.md.
performance: build .venv-bench/has-peers
	-.venv-bench/bin/python -m benchmarks --json build/one.json
	.venv-bench/bin/python -m benchmarks --threads 2 --json build/two.json
	$(BIN)/python -m benchmarks.report build

build: .venv/has-kernels

.venv/has-package: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --group build
	$(INSTALL) --no-build-isolation --editable .
	touch $@

.venv/has-kernels: .venv/has-package setup.py $(KERNELS)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

.venv/has-lab: .venv/has-package
	$(INSTALL) --no-build-isolation --editable '.[lab]'
	touch $@

.venv/group-%: .venv/has-package
	$(INSTALL) --group $*
	touch $@

# The peers have an environment of their own, since numba holds NumPy back.
.venv-bench/has-peers: benchmarks/requirements.txt
	test -x .venv-bench/bin/python || $(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --requirement $<
	.venv-bench/bin/python -m pip install --quiet --no-deps pgmax dynamax
	touch $@

# The kernels' tests on a checked build, apart from the usual one. Fresh memory is filled with junk, so reading it shows.
KERNEL_TESTS := $(sort $(foreach kernel,$(KERNELS),$(wildcard tests/$(word 2,$(subst /, ,$(kernel))))))
test-sanitize: export ASAN_OPTIONS := detect_leaks=0
test-sanitize: PRELOAD = LD_PRELOAD="$$(cc -print-file-name=libasan.so) $$(cc -print-file-name=libstdc++.so)"
test-bounds test-sanitize: test-%: .venv/has-lab .venv/group-test
	MRFTEACH_CHECKS=$* MRFTEACH_SIMD=baseline $(BIN)/python setup.py --quiet build --build-lib build/$*
	MALLOC_PERTURB_=165 $(PRELOAD) $(BIN)/python -m pytest -n 2 --dist worksteal -o pythonpath='build/$* .' $(KERNEL_TESTS) $(ARGS)

clean:
	rm -rf build dist .venv/has-kernels
	find mrfteach -name '*.so' -delete
