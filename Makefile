# Each target installs what it needs. See docs/development.md.
#   TOOLCHAIN=conda               builds on conda-forge's current libraries, in build/conda
#   SANITIZE=address,undefined    or thread; gets its own folder
#   UNIT=file                     compiles each file alone, in build/file: slow once, quick after an edit
TOOLCHAIN ?= system
SANITIZE ?=
UNIT ?= folder

comma := ,
flavour := $(filter-out system,$(TOOLCHAIN))$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
flavour := $(flavour)$(if $(filter file,$(UNIT)),-file)
BUILD := build$(if $(flavour),/$(patsubst -%,%,$(flavour)))
toolchain := packaging/toolchain.sh $(TOOLCHAIN)
python := packaging/python.sh
jobs := $(shell nproc)

.PHONY: all configure demo test test-full test-threads services lint format docs bench faults fuzz debezium deb tarball package test-package clean

all: configure
	@$(toolchain) cmake --build $(BUILD) -j$(jobs) --target penstock
	@echo "The program is $(BUILD)/penstock."

configure:
	@$(toolchain) true
	@test -f $(BUILD)/build.ninja || $(toolchain) cmake -S . -B $(BUILD) -G Ninja \
	  -DPENSTOCK_SANITIZE=$(SANITIZE) -DCMAKE_UNITY_BUILD=$(if $(filter file,$(UNIT)),OFF,ON)

demo: all
	$(BUILD)/penstock demo --dir build/demo

# ONLY=words runs the tests whose names match.
test: configure
	@packaging/install-packages.sh test
	@$(python) -c ""
	@$(toolchain) cmake --build $(BUILD) -j$(jobs)
	python3 -m tests.services run $(toolchain) ctest --test-dir $(BUILD) -j4 --output-on-failure \
	  --no-tests=error $(if $(ONLY),-R "$(ONLY)")

# librdkafka's C11 threads are beyond ThreadSanitizer, so these run the runtime on a fake source.
test-threads:
	@$(MAKE) --no-print-directory SANITIZE=thread configure
	@$(toolchain) cmake --build $(BUILD)$(if $(flavour),-,/)thread -j$(jobs) --target thread_tests
	setarch -R $(BUILD)$(if $(flavour),-,/)thread/thread_tests

test-full: test-threads
	@$(MAKE) --no-print-directory TOOLCHAIN=conda SANITIZE=address,undefined test
	@$(MAKE) --no-print-directory fuzz ARGS="--seconds 10"

services:
	@packaging/install-packages.sh test
	python3 -m tests.services keep

lint:
	@$(MAKE) --no-print-directory TOOLCHAIN=system SANITIZE= UNIT=folder BUILD=build/lint configure
	@packaging/install-packages.sh lint
	packaging/lint.sh

format:
	@packaging/install-packages.sh lint
	git ls-files -co --exclude-standard '*.cc' '*.[ch]' '*.js' | xargs clang-format-19 -i
	$(python) -m ruff format --quiet .

docs: all
	$(BUILD)/penstock reference > docs/reference.md

bench: all
	@packaging/install-packages.sh test
	@$(toolchain) cmake --build $(BUILD) --target bench_receiver
	$(python) -m tests.bench --penstock $(BUILD)/penstock $(ARGS)

faults: all
	@packaging/install-packages.sh test
	$(python) -m tests.faults --penstock $(BUILD)/penstock $(ARGS)

fuzz:
	@packaging/install-packages.sh fuzz
	@packaging/toolchain.sh system cmake -S . -B build/fuzz -G Ninja --log-level=WARNING \
	  -DCMAKE_CXX_COMPILER=clang++-19 -DPENSTOCK_SANITIZE=fuzzer-no-link,address,undefined
	@packaging/toolchain.sh system cmake --build build/fuzz -j$(jobs) --target fuzzer
	python3 -m tests.fuzz --fuzzer build/fuzz/fuzzer $(ARGS)

debezium: all
	@packaging/install-packages.sh test
	PENSTOCK_TEST_ROUNDS=40 PENSTOCK_PROGRAM=$(CURDIR)/$(BUILD)/penstock \
	  python3 -m tests.services run $(python) -m unittest tests/interop/test_debezium.py

deb:
	@$(MAKE) --no-print-directory TOOLCHAIN=system
	@packaging/install-packages.sh package
	@rm -f build/package/*.deb
	packaging/deb/build.sh build build/package

tarball:
	@$(MAKE) --no-print-directory TOOLCHAIN=conda
	@packaging/install-packages.sh package
	@rm -f build/package/*.tar.gz
	packaging/toolchain.sh conda /usr/bin/python3 packaging/make_tarball.py build/conda build/package

package: deb tarball

# Needs root, for a bare Debian of its own. ONLY=words runs the tests whose names have them.
test-package: package
	@packaging/install-packages.sh test
	@packaging/install-packages.sh inspect
	PENSTOCK_PROGRAM=$(CURDIR)/build/penstock python3 -m tests.services run $(python) -m unittest -v \
	  $(if $(ONLY),-k "$(ONLY)") tests/package/installs.py

clean:
	rm -rf build
