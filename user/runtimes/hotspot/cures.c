// The cure for each finding. No flag is advised that is already on, or that this JVM lacks or would ignore.
#include "runtimes/hotspot/cures.h"

#include "util/units.h"

#define MIB (INT64_C(1) << 20)
#define LARGEST_REGION_BYTES (32 * MIB)
#define FEWEST_REGIONS 8
// A limit that is not set is the largest number.
#define NO_LIMIT_BYTES (INT64_C(1) << 48)
#define DEFAULT_PAUSE_GOAL_MS 200

// These changes left no flag to go by.
#define FIRST_WITH_SUPPORTED_ZGC 15
#define FIRST_WITH_VIRTUAL_THREADS 19
#define FIRST_WITH_G1_PINNING 22
#define FIRST_WITH_UNPINNED_MONITORS 24

struct adviser {
    struct jvm *jvm;
    const flag_list *flags;
    struct arena *arena;
    long release; // 1 for JDK 8, and 0 if it is unknown
    int64_t heap_bytes;
};

static bool is(const struct adviser *adviser, const char *flag, enum flag_state state)
{
    return flags_read(adviser->jvm, adviser->flags, flag) == state;
}

// 0 if there is no such flag, or it sets no limit.
static int64_t size_of(const struct adviser *adviser, const char *flag)
{
    uint64_t bytes = memory_u64(adviser->jvm->memory, flags_address(adviser->flags, flag));
    return bytes < NO_LIMIT_BYTES ? (int64_t)bytes : 0;
}

static uint32_t count_of(const struct adviser *adviser, const char *flag)
{
    return memory_u32(adviser->jvm->memory, flags_address(adviser->flags, flag));
}

static const char *size_text(const struct adviser *adviser, int64_t bytes)
{
    return arena_text(adviser->arena, units_size(known(bytes)).text);
}

static void advise(const struct adviser *adviser, const char *key, const char *text)
{
    if (text)
        target_advise(adviser->jvm->target, key, text);
}

static bool is_concurrent(enum collector collector)
{
    return collector == COLLECTOR_ZGC || collector == COLLECTOR_SHENANDOAH;
}

static void advise_on_live_data(const struct adviser *adviser)
{
    if (is(adviser, "HeapDumpOnOutOfMemoryError", FLAG_OFF))
        advise(adviser, ADVICE_LEAK_AFTER_EXIT,
               "add -XX:+HeapDumpOnOutOfMemoryError to see what fills it next time, or raise -Xmx");
    if (!is(adviser, "DisableAttachMechanism", FLAG_OFF))
        return;
    const char *command =
        arena_printf(adviser->arena, "jcmd %d GC.class_histogram", adviser->jvm->target->process.pid);
    advise(adviser, "heap_full",
           arena_printf(adviser->arena, "%s shows what fills it; then restart if it is a leak, or raise -Xmx",
                        command));
    advise(adviser, "heap_growing",
           arena_printf(adviser->arena,
                        "run %s twice, minutes apart, to see what grows; each run pauses the process",
                        command));
}

static const char *for_frequent_gc(const struct adviser *adviser)
{
    enum collector collector = adviser->jvm->collector;
    int64_t young_bytes = is_concurrent(collector) ? 0 : size_of(adviser, "MaxNewSize");
    uint32_t goal_ms = count_of(adviser, "MaxGCPauseMillis");
    if (young_bytes && young_bytes < adviser->heap_bytes / 4)
        return arena_printf(adviser->arena,
                            "allocate less, or raise -Xmn: the young generation may use only %s of %s",
                            size_text(adviser, young_bytes), size_text(adviser, adviser->heap_bytes));
    if (collector == COLLECTOR_G1 && goal_ms && goal_ms < DEFAULT_PAUSE_GOAL_MS / 4)
        return arena_printf(adviser->arena, "allocate less, or raise -Xmx and -XX:MaxGCPauseMillis (now %u)",
                            goal_ms);
    if (!is_concurrent(collector) && size_of(adviser, "InitialHeapSize") < adviser->heap_bytes)
        return "allocate less, or raise -Xms and -Xmx";
    return "allocate less, or raise -Xmx";
}

static const char *for_long_pause(const struct adviser *adviser)
{
    switch (adviser->jvm->collector) {
    case COLLECTOR_SERIAL:
    case COLLECTOR_PARALLEL:
    case COLLECTOR_CMS:
        return is(adviser, "UseG1GC", FLAG_OFF)
                   ? "keep less data alive, or change to -XX:+UseG1GC, which collects in smaller steps"
                   : NULL;
    case COLLECTOR_G1:
        return arena_printf(
            adviser->arena,
            "after a full collection, raise -Xmx; otherwise lower -XX:MaxGCPauseMillis (now %u)%s",
            count_of(adviser, "MaxGCPauseMillis"),
            adviser->release >= FIRST_WITH_SUPPORTED_ZGC && jvm_has(adviser->jvm, SYM_Z_HEAP)
                ? ", or change to -XX:+UseZGC"
                : "");
    case COLLECTOR_SHENANDOAH:
        return "after a degenerated or full collection, allocate less or raise -Xmx";
    default:
        return NULL;
    }
}

static void advise_on_concurrent_work(const struct adviser *adviser)
{
    enum collector collector = adviser->jvm->collector;
    const char *cure = collector == COLLECTOR_ZGC && is(adviser, "ZGenerational", FLAG_OFF)
                           ? "add -XX:+ZGenerational, allocate less, or raise -Xmx"
                           : "allocate less, or raise -Xmx";
    if (collector != COLLECTOR_SERIAL && collector != COLLECTOR_PARALLEL)
        advise(adviser, "busy_collector", cure);
    if (is_concurrent(collector))
        advise(adviser, "allocation_stalls",
               arena_printf(adviser->arena, "%s; if CPUs are idle, raise -XX:ConcGCThreads (now %u)", cure,
                            count_of(adviser, "ConcGCThreads")));
}

static const char *for_explicit_gc(const struct adviser *adviser)
{
    enum collector collector = adviser->jvm->collector;
    bool could_be_concurrent =
        collector == COLLECTOR_G1 || collector == COLLECTOR_CMS || collector == COLLECTOR_SHENANDOAH;
    if (could_be_concurrent && is(adviser, "ExplicitGCInvokesConcurrent", FLAG_OFF))
        return "remove the call, or add -XX:+ExplicitGCInvokesConcurrent";
    return is(adviser, "DisableExplicitGC", FLAG_OFF)
               ? "remove the call, or add -XX:+DisableExplicitGC unless direct buffers rely on it"
               : NULL;
}

// G1 calls an object humongous if it is more than half a region.
static const char *for_large_allocations(const struct adviser *adviser)
{
    int64_t region_bytes = adviser->jvm->region_bytes;
    if (!region_bytes)
        return "reuse the large objects, allocate smaller ones, or raise -Xmx";
    const char *cure = arena_printf(adviser->arena, "reuse the large objects, or keep them under %s",
                                    size_text(adviser, region_bytes / 2));
    int64_t largest_bytes = LARGEST_REGION_BYTES;
    while (largest_bytes > adviser->heap_bytes / FEWEST_REGIONS)
        largest_bytes /= 2;
    return largest_bytes <= region_bytes
               ? cure
               : arena_printf(adviser->arena,
                              "%s; if they are under %s, raise -XX:G1HeapRegionSize to over twice their size",
                              cure, size_text(adviser, largest_bytes / 2));
}

static const char *for_throttling(const struct adviser *adviser)
{
    uint32_t workers =
        adviser->jvm->collector == COLLECTOR_SERIAL ? 0 : count_of(adviser, "ParallelGCThreads");
    return workers > 1
               ? arena_printf(
                     adviser->arena,
                     "raise the CPU limit; while it is under %u CPUs, lower -XX:ParallelGCThreads to match",
                     workers)
               : NULL;
}

static const char *for_pinned_carriers(const struct adviser *adviser)
{
    if (adviser->release >= FIRST_WITH_UNPINNED_MONITORS)
        return "do that work on platform threads";
    return adviser->release >= FIRST_WITH_VIRTUAL_THREADS
               ? "if it blocks inside synchronized, use a ReentrantLock or JDK 24; if not, do that work on "
                 "platform threads"
               : NULL;
}

static void advise_on_class_space(const struct adviser *adviser)
{
    int64_t limit_bytes = size_of(adviser, "MaxMetaspaceSize");
    const char *limit = limit_bytes ? arena_printf(adviser->arena, "-XX:MaxMetaspaceSize (now %s)",
                                                   size_text(adviser, limit_bytes))
                                    : NULL;
    int64_t first_bytes = size_of(adviser, "MetaspaceSize");
    const char *cure =
        first_bytes
            ? arena_printf(adviser->arena, "make fewer classes, or raise -XX:MetaspaceSize (now %s)%s%s",
                           size_text(adviser, first_bytes), limit ? " and " : "", limit ? limit : "")
            : NULL;
    advise(adviser, "Metadata GC Threshold", cure);
    if (adviser->jvm->collector ==
        COLLECTOR_CMS) // it makes room in a pause with no cause, and collects later
        advise(adviser, "CollectForMetadataAllocation", cure);
    advise(adviser, adviser->release == 1 ? "Last ditch collection" : "Metadata GC Clear Soft References",
           limit ? arena_printf(adviser->arena, "look for class loaders that leak, or raise %s", limit)
                 : NULL);
}

static void advise_on_operations(const struct adviser *adviser)
{
    static const struct advice always[] = {
        {"Diagnostic Command", "stop running GC.run"},
        {"JvmtiEnv ForceGarbageCollection", "turn that off in the agent or profiler"},
        {"ThreadDump", "take stack traces less often"},
        {"PrintThreads", "take thread dumps less often"},
        {"GetAllStackTraces", "have the agent sample less often"},
        {"FindDeadlocks", "check for deadlocks less often"},
        {"GC_HeapInspection", "take class histograms less often"},
        {"Heap Inspection Initiated GC", "take class histograms less often"},
        {"HeapDumper", "take the process out of service before a heap dump"},
        {"RedefineClasses", "have the agent change classes as they load, not afterwards"},
    };
    const struct jvm *jvm = adviser->jvm;
    for (size_t i = 0; i < COUNT_OF(always); i++)
        advise(adviser, always[i].key, always[i].text);
    const char *unbias = is(adviser, "UseBiasedLocking", FLAG_ON) ? "add -XX:-UseBiasedLocking" : NULL;
    advise(adviser, "RevokeBias", unbias);
    advise(adviser, "BulkRevokeBias", unbias);
    if (jvm_has(jvm, SYM_HANDSHAKE_OPERATION))
        advise(adviser, "GetStackTrace", "take stack traces less often");
    if (jvm_has(jvm, SYM_CLOSE_SCOPE))
        advise(adviser, OPERATION_CLOSE_SCOPE, "close shared arenas less often, or use confined ones");
    bool is_g1 = jvm->collector == COLLECTOR_G1;
    if (is_g1 && adviser->release < FIRST_WITH_G1_PINNING)
        advise(adviser, CAUSE_LOCKER,
               "give the native code smaller pieces or direct buffers, or use JDK 22 or later");
    else if (!is_g1 && jvm->collector != COLLECTOR_SHENANDOAH)
        advise(adviser, CAUSE_LOCKER, "give the native code smaller pieces, or direct buffers");
}

void cures_list(struct jvm *jvm, const flag_list *flags)
{
    struct attach *facts = &jvm->target->facts;
    struct adviser adviser = {jvm, flags, &jvm->target->arena,
                              .release =
                                  facts->runtime_version ? strtol(facts->runtime_version, NULL, 10) : 0};
    adviser.heap_bytes = size_of(&adviser, "MaxHeapSize");
    jvm->region_bytes = jvm->collector == COLLECTOR_G1 ? size_of(&adviser, "G1HeapRegionSize") : 0;
    facts->heap_limit_bytes = (optional){adviser.heap_bytes, adviser.heap_bytes};
    advise(&adviser, "carriers_pinned", for_pinned_carriers(&adviser));
    if (!jvm->symbols.stripped)
        advise_on_operations(&adviser);
    if (!adviser.heap_bytes || !jvm->collector || jvm->collector == COLLECTOR_EPSILON)
        return;
    advise_on_live_data(&adviser);
    advise(&adviser, "frequent_gc", for_frequent_gc(&adviser));
    advise(&adviser, "long_pause", for_long_pause(&adviser));
    advise_on_concurrent_work(&adviser);
    advise(&adviser, "explicit_gc", for_explicit_gc(&adviser));
    advise(&adviser, "large_allocations", for_large_allocations(&adviser));
    advise(&adviser, "cpu_throttled", for_throttling(&adviser));
    advise_on_class_space(&adviser);
}
