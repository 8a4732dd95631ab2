// Examines a Node.js process once V8 has started.
#include "model/finding_kinds.h"
#include "runtimes/node/frames.h"
#include "runtimes/node/isolate.h"
#include "runtimes/node/loop_watch.h"
#include "runtimes/node/pauses.h"
#include "runtimes/node/threads.h"
#include "util/clock.h"

// Those of Node.js 18 and 26.
#define OLDEST_V8 10
#define NEWEST_V8 14
// What has not been found by then never will be.
#define LONGEST_START_NS (2500 * NS_PER_MS)
#define MOST_START_CPU_NS (300 * NS_PER_MS)

static const char full_heap_cure[] =
    "run it with --heapsnapshot-near-heap-limit=1 to see what fills it; if that is no leak, raise "
    "--max-old-space-size";

static const struct collector_traits traits = {"V8", .kinds = PAUSES_YOUNG | PAUSES_FULL};

static enum runtime_match match(const char *path)
{
    const char *file = basename(path);
    if (text_starts_with(file, "libnode.so"))
        return MATCH_LIBRARY;
    return text_equals(file, "node") || text_equals(file, "nodejs") ? MATCH_EMBEDDED : MATCH_NONE;
}

static bool is_script(const char *argument)
{
    return *argument != '-' && name_matches(argument, PATTERNS("*.js", "*.[cm]js", "*.ts", "*.[cm]ts"));
}

// `node server.js` is named for the script, but not for one that it is told to load first.
static void name_by_script(struct target *target)
{
    AUTO_ARENA struct arena arena = {0};
    size_t size = 0;
    const char *arguments = process_read_file(&target->process, "cmdline", 1 << 16, &size, &arena);
    if (!arguments || match(target->name) != MATCH_EMBEDDED)
        return;
    for (const char *each = arguments, *before = NULL; each < arguments + size;
         before = each, each += strlen(each) + 1) {
        if (name_matches(before, PATTERNS("-e", "-p", "--eval", "--print")))
            return;
        if (is_script(each) && !name_matches(before, PATTERNS("-r", "--require", "--import", "--*loader"))) {
            target->name = arena_printf(&target->arena, "%.*s", NAME_MAX, basename(each));
            return;
        }
    }
}

static void advise(struct target *target)
{
    static const char *const cures[FINDING_KIND_COUNT] = {
        [FINDING_HEAP_FULL] = full_heap_cure,
        [FINDING_HEAP_GROWING] =
            "compare two heap snapshots, some minutes apart; --heapsnapshot-signal makes them",
        [FINDING_EXPLICIT_GC] = "remove the call to gc(), or run without --expose-gc",
        [FINDING_VM_OPERATIONS] = "take heap snapshots of a process that is out of service",
        [FINDING_FREQUENT_GC] = "allocate less, or raise --max-semi-space-size",
        [FINDING_LONG_PAUSE] = "keep fewer objects alive, or share them among several processes",
        [FINDING_CPU_THROTTLED] = "raise the CPU limit, or keep --v8-pool-size within it",
    };
    target_advise_findings(target, cures);
    target_advise(target, ADVICE_LEAK_AFTER_EXIT, full_heap_cure);
}

static struct node *node_of(struct target *target)
{
    if (!target->runtime_state) {
        struct node *node = target->runtime_state = allocate_zeroed(sizeof(*node));
        *node = (struct node){.target = target, .first_look_ns = clock_now_ns(), .pauses = node_pauses_new()};
    }
    return target->runtime_state;
}

static bool may_be_starting(const struct node *node)
{
    return clock_now_ns() - node->first_look_ns < LONGEST_START_NS &&
           process_cpu_ns(&node->target->process) < MOST_START_CPU_NS;
}

static enum readiness add_probes(struct target *target, const struct node_image *image)
{
    if (!target_add_probe(target, PROBE_NODE_PAUSE_BEGIN, image->pause_begin, 2) ||
        !target_add_probe(target, PROBE_NODE_PAUSE_END, image->pause_end, 3))
        return target_skip(target,
                           "%s has no symbols for V8's collections; from Node.js 24 on, that needs a build "
                           "that is not stripped",
                           target->mapping.path);
    if (!node_image_is_mapped_at(target, image->pause_begin) ||
        !node_image_is_mapped_at(target, image->pause_end))
        return target_skip(target,
                           "it runs a copy of its code, which probes cannot reach; restart it without "
                           "--use-largepages");
    return READY;
}

static void prepare_event_loop(struct node *node)
{
    struct target *target = node->target;
    const char *obstacle = loop_find(target, &node->loop);
    if (!obstacle && !loop_read(&target->process.memory, &node->loop).is_known)
        obstacle = "it does not keep its idle time";
    if (obstacle)
        target_lacks(target, "event_loop", obstacle);
    else
        node->watch = loop_watch_new(&target->process);
    if (!obstacle && !node->loop.counts_turns)
        target_lacks(target, "event_loop_timers", "before libuv 1.45, a block that sets timers is missed");
    if ((obstacle = v8_layout_read(&target->library, &node->layout)))
        target_lacks(target, "managed_stacks", obstacle);
    else
        target->stacks = &node_stacks;
}

static enum readiness examine(struct target *target)
{
    name_by_script(target);
    struct node *node = node_of(target);
    node->image = node_image_find(target);
    if (!node->image.v8_major) {
        target_skip(target, "%s has none of V8's symbols: it is stripped, or is not Node.js",
                    target->mapping.path);
        return may_be_starting(node) ? NOT_YET : UNTRACEABLE;
    }
    if (node->image.v8_major < OLDEST_V8 || node->image.v8_major > NEWEST_V8)
        return target_skip(target, "it has V8 %u.%u, and only those of Node.js 18 to 26 are known",
                           node->image.v8_major, node->image.v8_minor);
    uint64_t heap = isolate_find_heap(node);
    target_skip(target, "it has loaded Node.js but not started it; it will be traced when it does");
    if (!heap && may_be_starting(node))
        return NOT_YET;
    if (!(target->facts.runtime_version = node_image_version(target, &node->image)))
        target_lacks(target, "runtime_version", "it was not found in this build");
    if (add_probes(target, &node->image) != READY)
        return UNTRACEABLE;
    target->facts.traits = &traits;
    target->facts.collector = traits.name;
    target->facts.heap_limit_bytes = isolate_heap_limit(node, heap);
    if (!target->facts.heap_limit_bytes.known)
        target_lacks(target, "heap_limit", "it was not found in this build");
    node_config(target)->main_tid = target->process.pid;
    target->threads = &node_threads;
    target->lock_frames = &node_lock_frames;
    prepare_event_loop(node);
    target_lacks(target, "marking_steps", "V8's incremental marking also stops JavaScript, between pauses");
    target_lacks(target, "worker_threads",
                 "their pauses are shown, but their heaps and loops are not judged");
    advise(target);
    return READY;
}

static void release(struct target *target)
{
    struct node *node = target->runtime_state;
    if (!node)
        return;
    node_pauses_free(node->pauses);
    free(node->watch);
    free(node);
}

const struct runtime node_runtime = {
    .name = "node",
    .bpf_program = "node_probe",
    .match = match,
    .examine = examine,
    .decode = node_pauses_decode,
    .note_start = node_threads_note_start,
    .progress = node_pauses_progress,
    .poll = loop_watch_poll,
    .release = release,
};
