// Examines a JVM once it has started, and hands its events to the file that knows them.
#include "runtime/hotspot/hotspot.h"

#include "runtime/hotspot/identity.h"
#include "runtime/hotspot/safepoint.h"

#define MAX_FAILED_TABLE_READS 250

static const char *const collector_names[] = {
    [COLLECTOR_SERIAL] = "Serial",   [COLLECTOR_PARALLEL] = "Parallel",     [COLLECTOR_CMS] = "CMS",
    [COLLECTOR_G1] = "G1",           [COLLECTOR_SHENANDOAH] = "Shenandoah", [COLLECTOR_ZGC] = "ZGC",
    [COLLECTOR_EPSILON] = "Epsilon",
};

static const struct {
    enum hotspot_symbol vtable;
    enum collector collector;
} heap_classes[] = {
    {SYM_GENERATIONAL_HEAP, COLLECTOR_SERIAL},
    {SYM_SERIAL_HEAP, COLLECTOR_SERIAL},
    {SYM_PARALLEL_HEAP, COLLECTOR_PARALLEL},
    {SYM_CMS_HEAP, COLLECTOR_CMS},
    {SYM_G1_HEAP, COLLECTOR_G1},
    {SYM_SHENANDOAH_HEAP, COLLECTOR_SHENANDOAH},
    {SYM_SHENANDOAH_GEN_HEAP, COLLECTOR_SHENANDOAH},
    {SYM_Z_HEAP, COLLECTOR_ZGC},
    {SYM_X_HEAP, COLLECTOR_ZGC},
    {SYM_EPSILON_HEAP, COLLECTOR_EPSILON},
};

// An upgrade renames the old file or adds a suffix to it.
static bool owns_library(const char *path)
{
    return text_starts_with(basename(path), "libjvm.so");
}

static enum collector find_collector(const struct jvm *jvm)
{
    // On JDK 8, CMS and Serial share a class.
    if (memory_u8(jvm->memory, jvm_address(jvm, SYM_USE_CMS)))
        return COLLECTOR_CMS;
    uint64_t vtable = memory_u64(jvm->memory, memory_u64(jvm->memory, jvm->heap_variable));
    for (size_t i = 0; i < COUNT_OF(heap_classes); i++)
        if (hotspot_is_vtable(&jvm->symbols, heap_classes[i].vtable, vtable))
            return heap_classes[i].collector;
    return COLLECTOR_UNKNOWN;
}

static const char *static_text(const struct jvm *jvm, const struct vmstructs *table, const char *type,
                               const char *field, struct arena *arena)
{
    uint64_t text = memory_u64(jvm->memory, vmstructs_static(table, type, field));
    return memory_text(jvm->memory, text, MEMORY_MAX_TEXT_BYTES, arena);
}

static void identify(struct jvm *jvm, const struct vmstructs *table)
{
    AUTO_ARENA struct arena scratch = {0};
    struct subject *subject = jvm->subject;
    size_t size = 0;
    const char *arguments = process_read_file(&subject->process, "cmdline", 1 << 18, &size, &scratch);
    const char *command = static_text(jvm, table, "Arguments", "_java_command", &scratch);
    const char *name = hotspot_name(command, arguments ? arguments : "", size, &subject->arena);
    if (name)
        subject->name = name;
    const char *info = static_text(jvm, table, "Abstract_VM_Version", "_s_internal_vm_info_string", &scratch);
    subject->facts.runtime_version = hotspot_version(info, &subject->arena);
    jvm->collector = find_collector(jvm);
    subject->facts.collector = collector_names[jvm->collector];
}

// The heap is made after the arguments are parsed and well before the first safepoint. A child between fork
// and exec has the heap too, but only one thread.
static bool has_started(const struct jvm *jvm)
{
    return memory_u64(jvm->memory, jvm->heap_variable) &&
           process_status_number(&jvm->subject->process, "Threads") > 1;
}

static enum readiness await_start(struct jvm *jvm, struct vmstructs *table)
{
    struct subject *subject = jvm->subject;
    if (!jvm->heap_variable || has_started(jvm)) {
        vmstructs_read(table, jvm->memory, &jvm->symbols);
        jvm->heap_variable = vmstructs_static(table, "Universe", "_collectedHeap");
        jvm->failed_table_reads += !jvm->heap_variable;
        if (has_started(jvm))
            return READY;
    }
    if (!jvm_address(jvm, SYM_FIELDS) || jvm->failed_table_reads > MAX_FAILED_TABLE_READS)
        return subject_skip(subject, "%s is damaged or is not HotSpot; use an OpenJDK build with HotSpot",
                            subject->mapping.path);
    subject_skip(subject, "it has loaded libjvm but not started a VM; it will be traced when it does");
    return NOT_YET;
}

static enum readiness prepare(struct jvm *jvm, const struct vmstructs *table)
{
    struct subject *subject = jvm->subject;
    identify(jvm, table);
    if (jvm->symbols.stripped)
        return subject_skip(subject,
                            "%s is stripped of its symbols; install this JDK's debug package (such as "
                            "openjdk-17-dbg), then run gcpausesnoop again",
                            subject->mapping.path);
    if (!safepoint_prepare(jvm))
        return subject_skip(
            subject, "%s has no safepoint functions that are safe to probe; use another build of the JDK",
            subject->mapping.path);
    if (!subject->facts.collector)
        subject_lacks(subject, "collector", "its heap is of a class that this version does not know");
    return READY;
}

static enum readiness examine(struct subject *subject)
{
    struct jvm *jvm = subject->runtime_state;
    if (!jvm) {
        subject->runtime_state = jvm = allocate_zeroed(sizeof(*jvm));
        jvm->subject = subject;
        jvm->memory = &subject->process.memory;
        hotspot_symbols_load(&jvm->symbols, subject);
    }
    struct vmstructs table = {0};
    enum readiness readiness = await_start(jvm, &table);
    if (readiness == READY)
        readiness = prepare(jvm, &table);
    vmstructs_free(&table);
    return readiness;
}

static void decode(struct subject *subject, const struct event_header *header, size_t size)
{
    const struct pause_event *event = (const struct pause_event *)header;
    if (header->type != EVENT_PAUSE || size < sizeof(*event) || event->total_ns < 0)
        return;
    AUTO_RECORD struct record record = subject_record(subject, RECORD_PAUSE, (int64_t)header->time_ns);
    record.pause.total_ns = known(event->total_ns);
    record.pause.ttsp_ns = (optional){event->ttsp_ns, event->ttsp_ns >= 0};
    record.pause.op = safepoint_operation_name(subject->runtime_state, event->operation);
    record_send(&subject->sink, &record);
}

static void release(struct subject *subject)
{
    free(subject->runtime_state);
}

const struct runtime hotspot_runtime = {"jvm", owns_library, examine, decode, release};
