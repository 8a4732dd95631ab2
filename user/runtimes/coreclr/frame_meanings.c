// What the frames of a .NET thread say about its wait, and about loggers.
#include "runtimes/coreclr/frame_meanings.h"

#define THREADING "System.Threading."
#define BLOCKING_COLLECTION "System.Collections.Concurrent.BlockingCollection`1"
#define CONSOLE_LOGGER "Microsoft.Extensions.Logging.Console."
#define WAITS                                                                                                \
    THREADING "Monitor.*", THREADING "Wait*", THREADING "Thread.Sleep*", THREADING "Lock.*",                 \
        THREADING "ReaderWriterLockSlim.*", THREADING "SemaphoreSlim.*", THREADING "Condition.*", "[[]*"

const struct lock_frames coreclr_lock_frames = {
    .primitives = PATTERNS(WAITS, BLOCKING_COLLECTION "*", "System.Runtime.CompilerServices.*Helpers.*"),
    .dequeuing = PATTERNS(BLOCKING_COLLECTION "*Take*", BLOCKING_COLLECTION "+<GetConsumingEnumerable>*",
                          CONSOLE_LOGGER "*.TryDequeue", "*Queue*.*Dequeue", "*Queue*.*Take"),
    .starting =
        PATTERNS(THREADING "Thread.Start*", THREADING "Thread+StartHelper.*", THREADING "ExecutionContext.*"),
    .pool_loop = "ThreadPoolWorkQueue.Dispatch",
    .pool_idle = "LowLevelLifoSemaphore.Wait",
    .helper_threads = PATTERNS(".NET Tiered*", ".NET BGC", ".NET Server GC", ".NET SynchManag*"),
    .waiting = PATTERNS(WAITS),
    .parking = PATTERNS(THREADING "*"),
    .sleeping = PATTERNS(THREADING "Thread.Sleep*", "[[]*"),
    .thread_starts = PATTERNS(THREADING "*"),
    .enqueuing =
        PATTERNS(BLOCKING_COLLECTION "*Add*", CONSOLE_LOGGER "*.Enqueue*",
                 CONSOLE_LOGGER "ConsoleLogger.Log*", "NLog.*.Enqueue", "NLog.*.WaitForBelowRequestLimit"),
    .locking = PATTERNS(THREADING "Lock.*", THREADING "ReaderWriterLockSlim.*"),
    .acquiring = PATTERNS(THREADING "SemaphoreSlim.*"),
    .acquire_calls = PATTERNS("Wait"),
    .release_calls = PATTERNS("*Release*"),
    .borrowing = PATTERNS("*Pool*.TryGetConnection"),
    .serving = PATTERNS("Microsoft.AspNetCore.*Middleware*"),
    .main = PATTERNS("*.Main", "*.<Main>$"),
    .writing = PATTERNS(THREADING "ReaderWriterLockSlim.*EnterWriteLock*"),
};

// The first that matches counts.
static const struct {
    const char *frame_prefix;
    struct logger logger;
} libraries[] = {
    {CONSOLE_LOGGER,
     {"the console logger", "see why its output is read slowly; log less, or from .NET 7 set "
                            "ConsoleLoggerOptions.QueueFullMode to DropWrite"}},
    {"Serilog.", {"Serilog", "log less, or write through Serilog.Sinks.Async without blockWhenFull"}},
    {"NLog.", {"NLog", "log less, or write through an AsyncWrapper whose overflowAction is not Block"}},
    {"log4net.", {"log4net", "log less, or to a faster destination"}},
    {"System.IO.TextWriter+SyncTextWriter.",
     {"Console or another synchronized TextWriter", "print less, or through a logger that has a queue"}},
    {"System.Console", {"Console", "print less, or through a logger that has a queue"}},
};

void frame_meanings_mark_logging(struct target *target, struct frame *frame)
{
    (void)target;
    for (size_t i = COUNT_OF(libraries); i--;)
        if (text_starts_with(frame->name, libraries[i].frame_prefix))
            frame->logger = &libraries[i].logger;
    frame->passes_text_on =
        text_starts_with(frame->name, "System.IO.") || text_starts_with(frame->name, "System.Console");
}
