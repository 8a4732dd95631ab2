// What to do about each finding in .NET.
#include "runtimes/coreclr/cures.h"

#include "model/finding_kinds.h"

void cures_advise(const struct clr *clr, bool is_server)
{
    static const char *const always[FINDING_KIND_COUNT] = {
        [FINDING_HEAP_FULL] =
            ("see what fills it with dotnet-gcdump or dotnet-dump; if that is no leak, raise the "
             "memory limit or DOTNET_GCHeapHardLimit"),
        [FINDING_HEAP_GROWING] =
            "compare two runs of dotnet-gcdump, some minutes apart, to see what is growing",
        [FINDING_EXPLICIT_GC] = "remove the call to GC.Collect",
        [FINDING_LARGE_ALLOCATIONS] = "reuse objects of 85,000 bytes or more, for example with ArrayPool",
        [FINDING_FREQUENT_GC] = "allocate less, or raise DOTNET_GCgen0size",
        [FINDING_LONG_PAUSE] = "keep fewer objects alive, or if DOTNET_gcConcurrent is off, turn it on",
        [FINDING_ALLOCATION_STALLS] =
            ("reuse objects of 85,000 bytes or more, since making one can wait for a "
             "whole background collection"),
        [FINDING_BUSY_COLLECTOR] = "make fewer large or long-lived objects",
        [FINDING_CLASS_INIT] =
            "move the slow work out of the static constructor, or use the class before taking requests",
        [FINDING_THREAD_POOL_STARVED] =
            "await instead of blocking there; until then, ThreadPool.SetMinThreads eases it",
    };
    struct target *target = clr->target;
    target_advise_findings(target, always);
    target_advise(target, ADVICE_LEAK_AFTER_EXIT,
                  "run it with DOTNET_DbgEnableMiniDump=1 to get a dump next time; if that shows no leak, "
                  "raise the memory limit or DOTNET_GCHeapHardLimit");
    if (is_server)
        target_advise(target, finding_name(FINDING_CPU_THROTTLED),
                      "raise the CPU limit, or keep DOTNET_GCHeapCount within it");
}
