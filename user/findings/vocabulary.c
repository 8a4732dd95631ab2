// What the runtimes' own words mean. Records have only the words, and old recordings must be understood too.
#include "findings/vocabulary.h"

#include "model/labels.h"
#include "model/scripts.h"

#define CALLER_DEPTH 4
#define RMI_CURE "raise -Dsun.rmi.dgc.server.gcInterval and -Dsun.rmi.dgc.client.gcInterval"

// The start of a cause, or else of an operation. The first that matches counts.
static const struct word {
    const char *prefix;
    struct meaning meaning;
} words[] = {
    {"System.gc()", {ORIGIN_ASKED_TO_COLLECT, 2, 2}},
    {"Diagnostic Command", {ORIGIN_ASKED_TO_COLLECT, 2, 2}},
    {"JvmtiEnv ForceGarbageCollection", {ORIGIN_ASKED_TO_COLLECT, 2, 2}},
    {"InducedLowMemory", {ORIGIN_ALLOCATION, 0, 0}},
    {"Induced", {ORIGIN_ASKED_TO_COLLECT, 2, 2}},
    {"testing", {ORIGIN_ASKED_TO_COLLECT, 3, 3}},
    {"heap profiler", {ORIGIN_ASKED_TO_OPERATE, 6, 6}},
    {"runtime.GC()", {ORIGIN_ASKED_TO_COLLECT, 2, 2}},
    {"G1 Humongous Allocation", {ORIGIN_LARGE_OBJECT, 10, 10}},
    {"AllocLarge", {ORIGIN_LARGE_OBJECT, 10, 10}},
    {"OutOfSpaceLOH", {ORIGIN_LARGE_OBJECT, 10, 10}},
    {"Metadata GC", {ORIGIN_CLASS_SPACE, 8, 1}},
    {"CollectForMetadataAllocation", {ORIGIN_CLASS_SPACE, 30, 2}},
    {"Heap Inspection", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"Heap Dump", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"GC_HeapInspection", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"HeapDumper", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"HeapWalkOperation", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"HeapIterateOperation", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"RedefineClasses", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"ThreadDump", {ORIGIN_ASKED_TO_OPERATE, 3, 3}},
    {"PrintThreads", {ORIGIN_ASKED_TO_OPERATE, 3, 3}},
    {"GetAllStackTraces", {ORIGIN_ASKED_TO_OPERATE, 3, 3}},
    {"GetThreadListStackTraces", {ORIGIN_ASKED_TO_OPERATE, 3, 3}},
    {"FindDeadlocks", {ORIGIN_ASKED_TO_OPERATE, 6, 6}},
    {"write heap dump", {ORIGIN_ASKED_TO_OPERATE, 2, 2}},
    {"all goroutines stack trace", {ORIGIN_ASKED_TO_OPERATE, 3, 3}},
    {"goroutine profile cleanup", {ORIGIN_HOUSEKEEPING, 0, 0}},
    {"goroutine profile", {ORIGIN_ASKED_TO_OPERATE, 60, 60}},
    {"read mem stats", {ORIGIN_ASKED_TO_OPERATE, 150, 150}},
    {"RevokeBias", {ORIGIN_ASKED_TO_OPERATE, 1000, 25}},
    {"BulkRevokeBias", {ORIGIN_ASKED_TO_OPERATE, 1000, 25}},
};

static const char *const core_packages[] = {"java.",   "javax.",   "jdk.",     "sun.",     "com.sun.",
                                            "System.", "Interop+", "runtime.", "runtime/", NULL};

static const char *const libraries[] = {"jakarta.",
                                        "kotlin.",
                                        "kotlinx.",
                                        "scala.",
                                        "groovy.",
                                        "clojure.",
                                        "org.apache.",
                                        "org.eclipse.jetty.",
                                        "org.springframework.",
                                        "org.hibernate.",
                                        "org.slf4j.",
                                        "ch.qos.logback.",
                                        "com.zaxxer.hikari.",
                                        "com.google.common.",
                                        "com.fasterxml.",
                                        "com.lmax.",
                                        "com.mysql.",
                                        "org.postgresql.",
                                        "org.h2.",
                                        "io.netty.",
                                        "io.undertow.",
                                        "reactor.",
                                        "Microsoft.",
                                        "Serilog.",
                                        "NLog.",
                                        "log4net.",
                                        "Npgsql.",
                                        "Newtonsoft.",
                                        "StackExchange.",
                                        NULL};

static const struct word *word_for(const char *text)
{
    for (const struct word *word = words; text && word < words + COUNT_OF(words); word++)
        if (text_starts_with(text, word->prefix))
            return word;
    return NULL;
}

struct meaning vocabulary_meaning(const char *kind, const char *cause, const char *op)
{
    // Before JDK 13 a collection can share the safepoint that another operation began.
    const struct word *word = word_for(cause ? cause : op);
    if (word)
        return word->meaning;
    return (struct meaning){text_equals(kind, KIND_VM) ? ORIGIN_HOUSEKEEPING : ORIGIN_ALLOCATION, 0, 0};
}

bool vocabulary_is_out_of_space(const char *cause)
{
    return text_equals(cause, "OutOfSpaceSOH");
}

bool vocabulary_is_by_budget(const char *cause)
{
    return text_equals(cause, "AllocSmall") || text_equals(cause, "AllocLarge");
}

bool vocabulary_finishes_cycle(const struct pause *pause)
{
    list_for_each (flag, &pause->flags)
        if (text_equals(*flag, "degenerated"))
            return true;
    return false;
}

static bool is_in(const char *frame, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts_with(frame, *prefixes))
            return true;
    return false;
}

static int telling(const char *frame)
{
    // A compiled expression, into which a web request's handler is often inlined.
    if (text_starts_with(frame, "lambda_method"))
        return 4;
    const char *script = frame_script(frame);
    if (script)
        return text_starts_with(script, "node:") ? 2 : strstr(script, "/node_modules/") ? 3 : 4;
    if (!frame_names_method(frame))
        return 0;
    if (is_in(frame, core_packages))
        return text_starts_with(frame, "java.lang.") || text_starts_with(frame, "jdk.internal.") ? 1 : 2;
    return is_in(frame, libraries) ? 3 : 5;
}

int vocabulary_own_frame(const struct thread *thread)
{
    int best = -1, best_score = 0;
    for (size_t i = 0; i < thread->stack.count; i++) {
        int score = telling(thread->stack.items[i]);
        best = score > best_score ? (int)i : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

bool vocabulary_is_unasked_handshake(const char *op)
{
    return text_starts_with(op, "Deoptimize");
}

const char *vocabulary_cure_for_caller(const struct thread *thread)
{
    static const struct advice callers[] = {
        {"java.nio.Bits.reserveMemory", "reuse direct buffers, or raise -XX:MaxDirectMemorySize"},
        {"sun.rmi.transport.GC$Daemon.run", RMI_CURE},
        {"sun.misc.GC$Daemon.run", RMI_CURE},
        {"sun.management.MemoryImpl.gc", "stop calling gc on the Memory MBean"},
    };
    for (size_t i = 0; i < MIN(thread->stack.count, CALLER_DEPTH); i++)
        for (size_t j = 0; j < COUNT_OF(callers); j++)
            if (text_equals(thread->stack.items[i], callers[j].key))
                return callers[j].text;
    return NULL;
}

const char *vocabulary_acts_for(const struct thread *thread)
{
    if (text_equals(thread->name, "Attach Listener"))
        return "a tool such as jcmd";
    return text_equals(thread->name, "Signal Dispatcher") ? "a SIGQUIT" : NULL;
}

bool vocabulary_loads_class(const struct thread *thread)
{
    for (size_t i = 0; thread && i < thread->stack.count; i++) {
        const char *frame = thread->stack.items[i];
        if (text_ends_with(frame, ".loadClass") || text_starts_with(frame, "SystemDictionary::") ||
            text_starts_with(frame, "InstanceKlass::link"))
            return true;
    }
    return false;
}

const char *vocabulary_sleeps(const struct thread *thread)
{
    static const char *const sleeps[] = {"java.lang.Thread.sleep",
                                         "java.lang.Object.wait",
                                         "jdk.internal.misc.Unsafe.park",
                                         "sun.misc.Unsafe.park",
                                         "System.Threading.Thread.Sleep",
                                         "System.Threading.Monitor.Wait",
                                         "System.Threading.Monitor.ObjWait",
                                         "System.Threading.WaitHandle.",
                                         FRAME_SLEEP_OR_JOIN,
                                         NULL};
    list_for_each (frame, &thread->stack)
        if (frame_names_method(*frame) || text_equals(*frame, FRAME_SLEEP_OR_JOIN))
            return is_in(*frame, sleeps) ? *frame : NULL;
    return NULL;
}

bool vocabulary_may_give_up(const struct thread *thread)
{
    list_for_each (frame, &thread->stack)
        if (text_ends_with(*frame, ".parkNanos"))
            return true;
    return false;
}

bool vocabulary_blocks_on_task(const struct thread *thread)
{
    list_for_each (frame, &thread->stack)
        if (text_starts_with(*frame, "System.Threading.Tasks.Task.SpinThenBlockingWait") ||
            text_starts_with(*frame, "System.Threading.Tasks.Task.WaitAllBlockingCore"))
            return true;
    return false;
}

const char *vocabulary_blocking_call(const struct thread *thread, struct arena *arena)
{
    // The public methods are small, and so often inlined.
    static const struct advice calls[] = {
        {"System.Threading.Tasks.Task`1.", "Task.Result"},
        {"System.Runtime.CompilerServices.TaskAwaiter", "GetAwaiter().GetResult()"},
        {"System.Threading.Tasks.Task.WaitAll", "Task.WaitAll"},
        {"System.Threading.Tasks.Task.WaitAny", "Task.WaitAny"},
        {"System.Threading.Tasks.Task.Wait", "Task.Wait"},
        {"System.Threading.Tasks.Task.", "Task.Wait or Task.Result"},
        {FRAME_SLEEP_OR_JOIN, "Thread.Sleep or Thread.Join"},
    };
    int own = vocabulary_own_frame(thread), callee = own - 1;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        for (int depth = 0; depth < own; depth++)
            if (text_starts_with(thread->stack.items[depth], calls[i].key) &&
                (depth == callee || vocabulary_blocks_on_task(thread)))
                return calls[i].text;
    if (callee >= 0 && frame_names_method(thread->stack.items[callee]))
        return frame_short_name(thread->stack.items[callee]);
    return text_equals(thread->blocked_in, "futex") ? "a lock" : thread_blocked_label(thread, arena);
}
