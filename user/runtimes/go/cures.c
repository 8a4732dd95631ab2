// What to do about each finding in Go.
#include "runtimes/go/cures.h"

#include "model/finding_kinds.h"

#define COLLECT_LESS                                                                                         \
    "allocate less (the allocs profile shows where), or raise GOGC, and GOMEMLIMIT if that is set"

void go_cures_advise(struct target *target, unsigned processors)
{
    static const char *const by_finding[FINDING_KIND_COUNT] = {
        [FINDING_HEAP_FULL] = "see what fills it in a heap profile; if that is no leak, raise GOMEMLIMIT",
        [FINDING_HEAP_GROWING] =
            "compare two heap profiles, some minutes apart, with go tool pprof -diff_base",
        [FINDING_EXPLICIT_GC] = "remove the call to runtime.GC or debug.FreeOSMemory",
        [FINDING_FREQUENT_GC] = COLLECT_LESS,
        [FINDING_BUSY_COLLECTOR] = COLLECT_LESS,
    };
    static const struct advice by_key[] = {
        {"read mem stats", "read runtime/metrics instead, which does not stop the world"},
        {"all goroutines stack trace",
         "take the goroutine profile with debug=1 or 0 instead, which stops the world only briefly"},
        {"goroutine profile", "take the goroutine profile less often"},
        {"write heap dump", "take a heap profile instead, which does not stop the world"},
        {ADVICE_LEAK_AFTER_EXIT, "take a heap profile next time; if that shows no leak, raise GOMEMLIMIT"},
    };
    target_advise_findings(target, by_finding);
    for (size_t i = 0; i < COUNT_OF(by_key); i++)
        target_advise(target, by_key[i].key, by_key[i].text);
    if (processors > 1)
        target_advise(
            target, finding_name(FINDING_CPU_THROTTLED),
            arena_printf(&target->arena,
                         "raise the CPU limit, or keep GOMAXPROCS within it: that was %u at the attach",
                         processors));
}
