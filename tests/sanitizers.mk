# Builds under AddressSanitizer and UndefinedBehaviorSanitizer, and the fuzzers.

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ ?= -seed=1 -runs=8000
SANITIZED := $(BUILD)/sanitized
MAKE_SANITIZED = $(MAKE) BUILD=$(SANITIZED) CC=$(CLANG) CFLAGS="-O1 -g -DSANITIZED -fno-omit-frame-pointer \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"

.PHONY: sanitized e2e-sanitized test-sanitized fuzz $(FUZZERS:%=fuzz-%)

sanitized: ## Build build/sanitized/gcpausesnoop, and run the unit tests under ASan and UBSan
	+$(MAKE_SANITIZED) all unit $(FUZZERS:%=$(SANITIZED)/fuzz_%)

test-sanitized: ## Install what is needed, then run the whole suite under ASan and UBSan (root)
	tools/install-deps.sh test
	$(MAKE) $(JOBS) e2e-sanitized E2E=tests/e2e

# Most tests end by killing the tracer, so its reports go to files, of which there must be none.
e2e-sanitized: E2E ?= $(patsubst %,tests/e2e/test_%.py,hostile stress_kills recordings report_input lock_holders)
e2e-sanitized: sanitized all static
	reports=$$(mktemp -d) && trap 'rm -r "$$reports"' EXIT && chmod 777 "$$reports" && \
	GCPAUSESNOOP=$(SANITIZED)/gcpausesnoop ASAN_OPTIONS=log_path=$$reports/asan UBSAN_OPTIONS=log_path=$$reports/ubsan \
		$(PYTHON) -m pytest $(E2E); status=$$?; ! grep -r '' "$$reports" && exit $$status

fuzz: $(FUZZERS:%=fuzz-%) ## Fuzz each parser briefly; FUZZ=-max_total_time=600 for longer

$(FUZZERS:%=fuzz-%): fuzz-%: sanitized
	tests/fuzz/run.sh $(SANITIZED) $* $(FUZZ)

$(FUZZERS:%=$(BUILD)/fuzz_%): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/tests/fuzz/fuzz.o \
		$(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -Wl,--wrap=kernel_switches_since_ns -o $@ $^ $(LIBS)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
