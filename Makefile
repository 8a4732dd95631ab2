# `make help` lists the targets.

VERSION := 0.1.0
HOST_ARCH := $(shell uname -m)
ARCH ?= $(HOST_ARCH)
BUILD ?= build$(if $(filter-out $(HOST_ARCH),$(ARCH)),/$(ARCH))
CLANG ?= clang
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
# Ubuntu's /usr/sbin/bpftool is a wrapper that fails unless the running kernel's own tools are installed.
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools*/bpftool /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
JOBS := -j$(shell nproc)

PAGE_SOURCE := user/format/html/page
PAGE_SCRIPTS := $(patsubst %,$(PAGE_SOURCE)/%.js,units dom model view charts details findings plot timeline process \
	ranking overview main)
PAGE := $(BUILD)/page.html

PACKAGES := libbpf libdw libelf zlib jansson libevent_core libevent_extra libevent_pthreads ncursesw
OLDEST_LIBBPF := 1.1
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
C_OPTIONS := -std=gnu11 -fno-strict-aliasing -Wall -Wextra -Werror -pthread -D_GNU_SOURCE -DVERSION='"$(VERSION)"' \
	-DPAGE_FILE='"$(PAGE)"' -Iuser -I. -Iuser/arch $(addprefix -I,$(wildcard user/arch/$(ARCH) user/runtimes/*/$(ARCH))) \
	-isystem $(BUILD)/include
# Capstone's shared library has every processor's tables, and relocating them takes memory in every run. So its
# archive is linked, with the entry points of the other processors defined away.
CAPSTONE_x86_64 := X86
CAPSTONE_aarch64 := AArch64
CAPSTONE_UNUSED := $(filter-out $(CAPSTONE_$(ARCH)),AArch64 ARM BPF EVM M680X M68K Mips MOS65XX PPC RISCV SH Sparc \
	SystemZ TMS320C64x TRICORE WASM X86 XCore)
CAPSTONE := $(foreach name,$(CAPSTONE_UNUSED),-Wl,--defsym=$(name)_global_init=0,--defsym=$(name)_option=0) -l:libcapstone.a
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(CAPSTONE) -lunistring -liberty -lm -pthread
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) $(CAPSTONE) -lunistring -liberty -lm -pthread
BPF_OPTIONS := -std=gnu11 -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Werror -fno-strict-aliasing \
	-I. -Ibpf/arch/$(ARCH) -Ivmlinux -Ivmlinux/$(ARCH) -isystem $(BUILD)/include

SOURCES := $(filter-out user/arch/%,$(shell find user -name '*.c')) $(wildcard user/arch/$(ARCH)/*.c)
RUNTIMES := $(sort $(patsubst user/runtimes/%/,%,$(wildcard user/runtimes/*/)))
RUNTIME_LIST := $(BUILD)/include/runtime_list.h
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/runtime_table.o
SKELETON := $(BUILD)/include/gcpausesnoop.skel.h
OLD_SKELETON := $(BUILD)/include/gcpausesnoop_old.skel.h
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/%.o)
C_FILES = $(shell find bpf user vmlinux tests tools -name '*.[ch]')
SCRIPTS = .ci/run $(shell find tests tools -name '*.sh')
# How far clang-tidy's analyzer explores each function. This is its default.
ANALYZER_NODES := 225000
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

JNI_HEADERS = $(dir $(realpath $(shell command -v javac)))../include

STRESS_TESTS := $(wildcard tests/e2e/test_stress_*.py) tests/e2e/test_hostile.py
export BPFTOOL

.PHONY: all static demo test test-all e2e stress unit bench lint lint-page tidy layers format clean help always \
	libbpf-version
.DELETE_ON_ERROR:

all: $(BUILD)/gcpausesnoop ## Build build/gcpausesnoop

static: $(BUILD)/gcpausesnoop-static ## Build one binary that needs no libraries

demo: ## Install what is needed, then trace a bundled Java program (root)
	tools/install-deps.sh demo
	$(MAKE) $(JOBS) all
	tools/demo/run.sh

test test-all: ## Install what is needed, then lint and test (root); test-all pairs every JDK and collector
	tools/install-deps.sh test
	$(MAKE) $(JOBS) --output-sync all static unit lint sanitized cross $(if $(filter test,$@),ANALYZER_NODES=75000)
	$(MAKE) e2e $(if $(filter test-all,$@),E2E_OPTIONS=--all-pairs)
	$(MAKE) $(JOBS) --output-sync fuzz e2e-sanitized test-vm-quick

# Nothing may run beside these: they judge who had the CPUs, and whether a program was healthy.
e2e:
	$(PYTHON) -m pytest tests/e2e $(E2E_OPTIONS)

stress: ## Install what is needed, then run the stress tests at full size, and measure scale (root)
	tools/install-deps.sh stress
	$(MAKE) $(JOBS) all
	GCPAUSESNOOP_STRESS=1 $(PYTHON) -m pytest $(STRESS_TESTS)
	$(PYTHON) tools/bench/run.py scale

unit: $(BUILD)/unit-tests ## Run the unit tests, which need no root
	$<

bench: ## Install what is needed, then measure costs (root); BENCH=name picks some
	tools/install-deps.sh bench
	$(MAKE) $(JOBS) all
	$(PYTHON) tools/bench/run.py $(BENCH)

lint: layers tidy lint-page ## Run the linters and type checks
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SCRIPTS)
	$(PYTHON) -m flake8 --max-line-length 110 tests tools
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy tools

# NODE_PATH lets a Node.js that is not Debian's find the modules of Debian's eslint.
lint-page:
	NODE_PATH=/usr/share/nodejs eslint --format unix $(PAGE_SOURCE)
	tsc --project $(PAGE_SOURCE)

layers: $(OBJECTS)
	$(PYTHON) tools/check-layers.py $(BUILD)

tidy: $(TIDY_STAMPS)

format: ## Format the C sources
	clang-format -i $(C_FILES)

clean: ## Remove build/
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z -]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16

$(BUILD)/gcpausesnoop: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/gcpausesnoop-static: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^ $(STATIC_LIBS)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(OBJECTS) $(SKELETON) $(OLD_SKELETON): | libbpf-version

libbpf-version:
	@$(PKG_CONFIG) --atleast-version=$(OLDEST_LIBBPF) libbpf || { \
		echo "This needs libbpf $(OLDEST_LIBBPF) or later, and found $$($(PKG_CONFIG) --modversion libbpf 2>/dev/null || echo none)." \
			"On an older distribution, run the binary that 'make static' builds on a newer one: see docs/install.md." >&2; false; }

$(BUILD)/user/kernel/kernel.o: $(SKELETON) $(OLD_SKELETON) $(BUILD)/same-variables.ok

# Both sides take their runtimes from the folders that exist. The list is rewritten only when they change.
$(RUNTIME_LIST): always
	@mkdir -p $(@D)
	@echo '#define FOR_EACH_RUNTIME(X, ...) $(foreach name,$(RUNTIMES),X($(name), __VA_ARGS__))' > $@.new
	@cmp -s $@.new $@ || cp $@.new $@

$(BUILD)/runtime_table.o: $(RUNTIME_LIST) Makefile
	echo '$(RUNTIMES:%=extern const struct runtime %_runtime;)' \
		'const struct runtime *const runtimes[] = {$(RUNTIMES:%=&%_runtime,) 0};' | $(CC) $(CFLAGS) -xc -c -o $@ -

$(BUILD)/user/format/html/html.o: $(PAGE)

$(PAGE): $(PAGE_SOURCE)/page.html $(PAGE_SOURCE)/style.css $(PAGE_SCRIPTS) Makefile
	@mkdir -p $(@D)
	{ echo '"use strict";' && cat $(PAGE_SCRIPTS); } > $@.js
	sed -e '/^<style>$$/r $(PAGE_SOURCE)/style.css' -e '/^<script>$$/r $@.js' $< > $@

$(SKELETON): NAME := gcpausesnoop_bpf
$(SKELETON): KERNEL_OPTIONS := -Ibpf/compat/current
$(OLD_SKELETON): NAME := gcpausesnoop_old
$(OLD_SKELETON): KERNEL_OPTIONS := -Ibpf/compat/old -include bpf/core/old_kernels.bpf.c

# Linking the one object drops its DWARF and keeps its BTF.
$(SKELETON) $(OLD_SKELETON): $(shell find bpf vmlinux -type f) $(RUNTIMES:%=user/runtimes/%/shared.h) $(RUNTIME_LIST) Makefile
	@mkdir -p $(@D)
	$(CLANG) $(BPF_OPTIONS) $(RUNTIMES:%=-include bpf/runtimes/%.bpf.c) $(KERNEL_OPTIONS) -c -o $(BUILD)/$(NAME).unlinked.o \
		bpf/core/programs.bpf.c
	$(BPFTOOL) gen object $(BUILD)/$(NAME).o $(BUILD)/$(NAME).unlinked.o
	{ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $(BUILD)/$(NAME).o && echo '// NOLINTEND'; } > $@

# One skeleton is used for both builds. A variable keeps its place in each only if it has an initializer.
$(BUILD)/same-variables.ok: $(SKELETON) $(OLD_SKELETON)
	sed -n '/__\(bss\|rodata\) {/,/} \*/{/ {$$/!p}' $(SKELETON) > $@
	sed -n '/__\(bss\|rodata\) {/,/} \*/{/ {$$/!p}' $(OLD_SKELETON) | diff $@ -

$(BUILD)/tidy/bpf/%: BPF_OPTIONS += -Ibpf/compat/$(if $(findstring old_,$@),old,current)
$(BUILD)/tidy/tests/workloads/%: C_OPTIONS += $(addprefix -isystem ,$(JNI_HEADERS) $(JNI_HEADERS)/linux)

$(BUILD)/tidy/%.ok: % .clang-tidy $(filter %.h,$(C_FILES)) | $(SKELETON) $(OLD_SKELETON)
	@mkdir -p $(@D)
	@echo clang-tidy $<
	@clang-tidy --quiet $< -- -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) \
		$(if $(filter bpf/%,$<),$(BPF_OPTIONS),-iquote $(<D) $(C_OPTIONS)) 2>$@.log || { cat $@.log; false; }
	@touch $@

include tools/cross.mk tools/package/package.mk
# A source tree that is only to be built, as in a container, may lack the tests.
-include tests/sanitizers.mk tests/vm/vm.mk

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d)
