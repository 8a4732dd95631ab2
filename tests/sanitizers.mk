# Builds under AddressSanitizer and UndefinedBehaviorSanitizer, and the fuzzers.

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ ?= -seed=1 -runs=8000
SANITIZED := $(BUILD)/sanitized
MAKE_SANITIZED = $(MAKE) BUILD=$(SANITIZED) CC=$(CLANG) CFLAGS="-O1 -g -DSANITIZED -fno-omit-frame-pointer \
	-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"

.PHONY: sanitized fuzz $(FUZZERS:%=fuzz-%)

sanitized: ## Build build/sanitized/gcpausesnoop, and run the unit tests under ASan and UBSan
	+$(MAKE_SANITIZED) all unit $(FUZZERS:%=$(SANITIZED)/fuzz_%)

fuzz: $(FUZZERS:%=fuzz-%) ## Fuzz each parser briefly; FUZZ=-max_total_time=600 for longer

$(FUZZERS:%=fuzz-%): fuzz-%: sanitized
	tests/fuzz/run.sh $(SANITIZED) $* $(FUZZ)

$(FUZZERS:%=$(BUILD)/fuzz_%): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(BUILD)/tests/fuzz/fuzz.o \
		$(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
