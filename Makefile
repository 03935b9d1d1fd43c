# Each target installs what it needs: Debian packages through apt, Python packages into .venv,
# and the R package into build/r-library. Rust and Python 3.10 or later must be present.

PYTHON ?= python3
# A folder with the five Recruit tables. Without one, the example generates synthetic tables.
DATA ?= $(wildcard ../shared/data/recruit)

BIN := .venv/bin
BUILD := $(CURDIR)/build
R_CRATE := r-package/src/rust/Cargo.toml
FUZZ_CRATE := rust/fuzz/Cargo.toml
LOOM_CRATE := rust/loom/Cargo.toml
C_HEADER := rust/c/include/LightGBM/c_api.h
CBINDGEN_VERSION := 0.29.4
R_INSTALLED := build/r-library/installed
R_RUNTIME := r-base-core r-base-dev r-cran-data.table
TEST_TOOLS := g++ graphviz libtirpc-dev postgresql r-cran-bit64 r-cran-jsonlite r-cran-knitr \
	r-cran-lintr r-cran-matrix r-cran-testthat r-cran-tibble valgrind
OPENCL := ocl-icd-libopencl1 pocl-opencl-icd
# Oclgrind cannot run what the optimiser makes of inlined functions.
OCLGRIND := oclgrind --build-options -cl-opt-disable --data-races --uniform-writes \
	--log $(BUILD)/oclgrind.log
# The modules that have unsafe code.
KERNELS := backend:: binning:: data:: predict:: router:: simd:: threads::
# Optimised Rust branches on the unused bytes of enums, so undefined values are not reported.
VALGRIND := valgrind --quiet --error-exitcode=1 --fair-sched=yes --undef-value-errors=no
ARM := aarch64-unknown-linux-gnu
ARM_TOOLS := gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu
# With `--target $(ARM)`, this links for ARM and runs the result under qemu. It needs arm-tools.
ARM_CARGO := CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="$(QEMU)" .ci/with-rust-target $(ARM) cargo
OTHER_TARGETS := $(ARM) aarch64-apple-darwin x86_64-pc-windows-msvc
# The Windows target that links here, and the one that R uses.
MINGW := x86_64-pc-windows-gnu
# The modules whose tests call the operating system.
SYSTEM_MODULES := data::text:: dataset:: files:: interrupt:: memory:: threads::
PACKAGING := env -u PYO3_PYTHON PATH="$(BUILD)/packaging/bin:$(PATH)"
# For the environments that do not have the package installed.
WITH_PACKAGE := PYTHONPATH="$(CURDIR)/python"
LIGHTGBMLSS_TESTS := tests/ecosystem/test_lightgbmlss.py
R_SOURCES := $(shell find rust/core r-package -name target -prune -o -type f -print)

export PYO3_PYTHON := $(CURDIR)/$(BIN)/python
export R_LIBS := $(BUILD)/r-library
export LEAFWISE_SHARED := $(abspath ../shared)
export LEAFWISE_CARGO_TARGET_DIR := $(CURDIR)/target/r
export PROPTEST_RNG_SEED ?= 1
export TZ ?= UTC

.DELETE_ON_ERROR:
.NOTPARALLEL:
.PRECIOUS: %/bin/pip
.PHONY: help example test lint test-rust test-python test-r test-memory test-ecosystem test-install \
	test-gpu test-kernels benchmark-gpu test-arm benchmark-arm extension opencl r-runtime test-tools clean \
	c-library c-header arm-tools wheels check-platforms check-workflow test-windows docs test-docs

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s %s\n", $$1, $$2 }' Makefile

example: extension $(R_INSTALLED) ## Forecast restaurant visitors from Python and from R
	$(BIN)/python examples/recruit.py $(if $(DATA),"$(DATA)") --output build/example/python
	Rscript examples/recruit.R $(if $(DATA),"$(DATA)") --output build/example/r

c-library: ## Build LightGBM's C library on our engine, with its header, in build/c
	rust/c/build-library.sh $(C_BUILD_WITH)

c-header: ## Generate that header again, after a change to rust/c
	cargo install --debug --root build/cbindgen cbindgen@$(CBINDGEN_VERSION)
	build/cbindgen/bin/cbindgen --quiet --output $(C_HEADER) rust/c

test: lint test-rust test-python test-r ## Run every linter and test

lint: .venv/dev.installed $(R_INSTALLED) ## Run rustfmt, clippy, rustdoc, ruff, mypy and lintr
	cargo fmt --all --check
	cargo fmt --check --manifest-path $(R_CRATE)
	cargo fmt --check --manifest-path $(FUZZ_CRATE)
	cargo fmt --check --manifest-path $(LOOM_CRATE)
	cargo clippy --workspace --all-targets -- -D warnings
	cargo clippy --manifest-path $(R_CRATE) --target-dir target/r -- -D warnings
	cargo clippy --manifest-path $(FUZZ_CRATE) --target-dir target/fuzz -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc -p leafwise-core --no-deps
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	Rscript .ci/lint.R

test-rust: | opencl ## Run the core's tests and doctests, and build its example
	cargo test --release -p leafwise-core

# Naming the core's example selects the features of test-rust, whose build of the core is reused.
test-python: C_BUILD_WITH := -p leafwise-core --examples
test-python: .venv/dev.installed extension c-library $(R_INSTALLED) ## Run pytest, parity with R included
	OMP_WAIT_POLICY=passive $(BIN)/pytest --strict-skips --numprocesses 2 --dist loadfile

# The empty repository and the clock setting keep the check off the network.
test-r: $(R_INSTALLED) | test-tools ## Run R CMD check, and testthat through it
	mkdir -p build/no-cran/src/contrib && touch build/no-cran/src/contrib/PACKAGES
	echo 'options(repos = c(CRAN = "file://$(BUILD)/no-cran"))' > build/Rprofile
	cd build && R_PROFILE_USER="$(BUILD)/Rprofile" _R_CHECK_SYSTEM_CLOCK_=0 \
		_R_CHECK_FORCE_SUGGESTS_=false _R_CHECK_TESTS_NLINES_=0 R CMD check --no-manual \
		--ignore-vignettes --library="$(R_LIBS)" --install=check:r-install.log leafwise_*.tar.gz
	! grep '^Status:.*WARNING' build/leafwise.Rcheck/00check.log
	cd build && Rscript -e 'knitr::opts_knit$$set(root.dir = getwd())' \
		-e 'knitr::opts_chunk$$set(error = FALSE)' \
		-e 'knitr::knit("../r-package/vignettes/leafwise.Rmd", quiet = TRUE)'

# Debug assertions check the unchecked stores at every instruction level. valgrind has no AVX-512,
# so it checks the portable and AVX2 kernels.
test-memory: ## Run the kernels' tests with debug assertions, and again under valgrind
	@.ci/apt-install valgrind
	PROPTEST_CASES=16 cargo test -p leafwise-core --lib -- $(KERNELS)
	PROPTEST_CASES=16 cargo test --release -p leafwise-core --lib \
		--config 'target."cfg(unix)".runner = "$(VALGRIND)"' -- $(KERNELS)

test-gpu: .venv/dev.installed extension ## Run only the tests of the GPU back end, on PoCL
	cargo test --release -p leafwise-core --lib gpu::
	$(BIN)/pytest tests/test_gpu.py

# Oclgrind takes the place of the driver, and reports only in its log.
test-kernels: .venv/nvrtc.installed ## Run every GPU kernel under Oclgrind, and compile it with NVRTC
	@.ci/apt-install oclgrind
	mkdir -p build && rm -f build/oclgrind.log
	OPENCL_DYLIB_PATH=/usr/lib/oclgrind/liboclgrind-rt.so \
		LEAFWISE_KERNEL_SOURCE="$(BUILD)/kernels.cu" cargo test --release -p leafwise-core --lib \
		--config 'target."cfg(unix)".runner = "$(OCLGRIND)"' the_first_check_runs_every_kernel
	test -e build/oclgrind.log && ! grep . build/oclgrind.log
	$(BIN)/python .ci/compile_cuda.py build/kernels.cu

benchmark-gpu: .venv/dev.installed extension ## Time training on a GPU beside XGBoost and LightGBM
	$(BIN)/python benchmarks/gpu.py

# qemu keeps x86's order of memory, so loom checks the atomics. qemu has no OpenCL driver.
test-arm: export PROPTEST_CASES ?= 16
test-arm: ARM_TESTS := $(ARM_CARGO) test --release --target $(ARM) -p leafwise-core
test-arm: | arm-tools ## Run the core's tests for ARM under qemu, with NEON and without, and loom's
	cargo test --manifest-path $(LOOM_CRATE) --target-dir target/loom
	LEAFWISE_SIMD=neon $(ARM_TESTS) --tests -- --skip train::tests::gpu::
	LEAFWISE_SIMD=portable $(ARM_TESTS) --lib --test same_bits -- --skip train::tests::gpu::

# As for test-python, naming the example reuses test-arm's build of the core.
benchmark-arm: .venv/dev.installed | arm-tools ## Count ARM's instructions with NEON and without
	$(ARM_CARGO) build --release --target $(ARM) -p leafwise-c --lib -p leafwise-core --examples
	$(BIN)/python benchmarks/instructions.py

test-ecosystem: extension build/ecosystem/installed build/lightgbmlss/installed ## Test with shap, skforecast, MLflow and other tools
	@.ci/apt-install gcc graphviz $(if $(shell command -v java),,default-jre-headless)
	$(WITH_PACKAGE) build/ecosystem/bin/pytest tests/ecosystem --ignore $(LIGHTGBMLSS_TESTS)
	$(WITH_PACKAGE) build/lightgbmlss/bin/pytest $(LIGHTGBMLSS_TESTS)

docs: extension build/docs-tools/installed | r-runtime ## Build the manual and the API references into one site, in build/docs
	rm -rf build/docs build/docs-source target/doc && mkdir build/docs-source
	$(WITH_PACKAGE) build/docs-tools/bin/sphinx-build --quiet --fail-on-warning --conf-dir tools/site \
		--doctree-dir build/docs-source/.doctrees build/docs-source build/docs
	RUSTDOCFLAGS="-D warnings" cargo doc -p leafwise-core --no-deps
	cp -R target/doc build/docs/rustdoc
	@echo "Open build/docs/index.html"

test-docs: docs ## Check that site in Chromium, and leave screenshots in build/docs-screenshots
	@.ci/apt-install chromium chromium-driver
	build/docs-tools/bin/pytest tests/site

wheels: build/packaging/installed ## Build manylinux wheels for x86-64 and ARM, in dist
	rm -f dist/leafwise-*manylinux*.whl
	$(PACKAGING) .ci/build-wheel x86_64-unknown-linux-gnu
	$(PACKAGING) .ci/build-wheel $(ARM)

test-install: wheels build/python-3.10 build/python-newest | arm-tools ## Install the wheels, an sdist and a git URL, and run each
	build/python-3.10/bin/python .ci/check_install.py --lowest --extras dist/*manylinux*_x86_64.whl
	build/python-newest/bin/python .ci/check_install.py dist/*manylinux*_x86_64.whl
	$(PACKAGING) .ci/test-emulated-wheel dist/*manylinux*_aarch64.whl
	rm -rf build/sdist && $(PACKAGING) maturin sdist --out build/sdist
	$(PYTHON) .ci/check_install.py build/sdist/*.tar.gz
	$(PYTHON) .ci/check_install.py "git+file://$(CURDIR)"

test-windows: build/packaging/installed ## Test files, threads and a wheel for Windows, under Wine
	@.ci/apt-install gcc-mingw-w64-x86-64-win32 wine wine64
	CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER="$(CURDIR)/.ci/wine-run" .ci/with-rust-target $(MINGW) \
		cargo test -p leafwise-core --lib --target $(MINGW) -- $(SYSTEM_MODULES)
	rm -rf build/mingw
	$(PACKAGING) .ci/with-rust-target $(MINGW) maturin build --target $(MINGW) --out build/mingw
	$(PACKAGING) .ci/test-emulated-wheel build/mingw/*.whl

# The stable ABI needs no interpreter of the target.
check-platforms: ## Run clippy for ARM Linux, Apple silicon and Windows
	for target in $(OTHER_TARGETS); do \
		env -u PYO3_PYTHON PYO3_NO_PYTHON=1 .ci/with-rust-target $$target \
			cargo clippy --workspace --all-targets --target $$target -- -D warnings || exit; \
	done

check-workflow: build/actionlint ## Run actionlint on the release workflow, and shellcheck on the scripts
	PATH="$(BUILD)/actionlint/bin:$(PATH)" actionlint
	git grep -l '^#!/bin/sh' | xargs build/actionlint/bin/shellcheck

clean: ## Remove everything that these targets made in the checkout
	rm -rf .venv build dist target python/leafwise/*.so

# With no group named, maturin would install `dev`, which needs R.
extension: .venv/example.installed
	VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --release --group example

r-runtime:
	@.ci/apt-install $(R_RUNTIME)

arm-tools:
	@.ci/apt-install $(ARM_TOOLS)

opencl:
	@.ci/apt-install $(OPENCL)

test-tools: opencl r-runtime
	@.ci/apt-install $(TEST_TOOLS)

# Dependency groups need pip 25.1.
%/bin/pip:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || .ci/apt-install python3-venv python3-dev
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet 'pip>=25.1'

.venv/example.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --group example
	touch $@

# rpy2 compiles against R, so R comes first.
.venv/dev.installed: pyproject.toml | $(BIN)/pip test-tools
	$(BIN)/pip install --quiet --group dev
	touch $@

.venv/nvrtc.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --group nvrtc
	touch $@

build/ecosystem/installed: pyproject.toml | build/ecosystem/bin/pip
	build/ecosystem/bin/pip install --quiet --group ecosystem
	touch $@

# PyPI's PyTorch comes with gigabytes of CUDA libraries.
build/lightgbmlss/installed: pyproject.toml
	.ci/conda-install $(@D) python=3.11 'pip>=25.1' 'pytorch=2.9.*=cpu_generic*'
	$(@D)/bin/pip install --quiet --group lightgbmlss
	touch $@

build/docs-tools/installed: pyproject.toml | build/docs-tools/bin/pip
	build/docs-tools/bin/pip install --quiet --group docs
	touch $@

build/packaging/installed: pyproject.toml | build/packaging/bin/pip
	build/packaging/bin/pip install --quiet --group packaging
	touch $@

build/python-3.10:
	.ci/conda-install $@ python=3.10

build/python-newest:
	.ci/conda-install $@ python

build/actionlint:
	.ci/conda-install $@ actionlint shellcheck

# One installation, made from the source tarball, serves the example, the parity tests and the check.
# Building the vignette would compile the core a second time, so test-r knits it instead.
$(R_INSTALLED): $(R_SOURCES) | r-runtime
	mkdir -p "$(R_LIBS)" && rm -f build/leafwise_*.tar.gz
	cd build && sh ../r-package/tools/tarball.sh --no-build-vignettes
	cd build && R CMD INSTALL --library="$(R_LIBS)" leafwise_*.tar.gz > r-install.log 2>&1 \
		|| { cat r-install.log; exit 1; }
	touch $@
