PRESET ?= release
PREFIX ?= $(or $(INFINI_ROOT),$(HOME)/.infini)
BUILD := build/$(PRESET)
PYTHON := .venv/bin/python
export INFINI_BUILD := $(CURDIR)/$(BUILD)

.PHONY: build run test test-aarch64 sanitize bench lint format install clean python test-build

build:
	@scripts/install_packages.sh build
	@cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD)

run: build
	@$(BUILD)/bin/quickstart $(DEVICE)

install: build
	@cmake --install $(BUILD) --prefix "$(PREFIX)"
	@$(if $(WARM),"$(PREFIX)/bin/infiniop-warm" $(filter-out 1,$(WARM)))

python:
	@scripts/install_packages.sh test
	@scripts/setup_python.sh

test-build: python
	@$(MAKE) --no-print-directory build \
		CMAKE_FLAGS="-DINFINI_BUILD_TESTS=ON -DINFINI_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/$(PYTHON) $(CMAKE_FLAGS)"

test: test-build
	$(PYTHON) scripts/python_test.py $(ARGS)

test-aarch64: python
	@scripts/install_packages.sh build aarch64
	scripts/test_aarch64.sh $(ARGS)

bench: build python
	$(PYTHON) -m bench $(ARGS)

sanitize: test-build
	@scripts/install_packages.sh sanitize
	scripts/sanitize.sh $(ARGS)

lint: python
	@scripts/install_packages.sh build lint
	scripts/lint.sh

format: python
	scripts/lint.sh --fix

clean:
	rm -rf build
