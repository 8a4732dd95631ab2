// What the frames of a JVM's waiting thread say about its wait.
#include "runtimes/hotspot/lock_frames.h"

static const struct primitive native_primitives[] = {
    {"PlatformEvent::", PRIMITIVE_IDLE},
    {"Parker::", PRIMITIVE_IDLE},
    {"PlatformMonitor::", PRIMITIVE_IDLE},
    {"Monitor::IWait", PRIMITIVE_IDLE},
    {"Monitor::wait", PRIMITIVE_IDLE},
    {"SafepointSynchronize::", PRIMITIVE_IDLE},
    {"check_pending_signals", PRIMITIVE_IDLE},
    {"GCLocker::block", PRIMITIVE_IDLE}, // it is an allocation stall, or a wait for a pause
    // Workers wait for work, and threads for memory, on the same class that guards the log.
    {"Semaphore::wait", PRIMITIVE_SIGNAL},
    {"Semaphore::timedwait", PRIMITIVE_SIGNAL},
    // Before JDK 13 these wait on an event, as a condition does.
    {"Monitor::ILock", PRIMITIVE_RUNTIME_MUTEX},
    {"Monitor::lock", PRIMITIVE_RUNTIME_MUTEX},
    {"Thread::muxAcquire", PRIMITIVE_RUNTIME_MUTEX},
    {"Mutex::lock", PRIMITIVE_RUNTIME_MUTEX},
    {"MutexLocker", PRIMITIVE_PASSES_ON},
    {NULL, PRIMITIVE_PASSES_ON},
};

#define VIRTUAL_THREADS "jdk.internal.vm.Continuation.*", "java.lang.VirtualThread.*"

// The threads that run ZGC take turns by means of locks.
const char *const hotspot_helper_threads[] = {"C[12] CompilerThre*", "Sweeper thread", "ZDriverM*",
                                              "ZDirector", NULL};

const struct lock_frames hotspot_lock_frames = {
    .native = native_primitives,
    .primitives = PATTERNS("java.util.concurrent.*", "jdk.internal.misc.*", "sun.misc.Unsafe.*",
                           "java.lang.System$*", VIRTUAL_THREADS, "java.lang.Object.wait*"),
    .accepting = PATTERNS("sun.nio.ch.*.accept", "java.net.*.accept"),
    .selecting = PATTERNS("sun.nio.ch.*SelectorImpl.lockAndDoSelect", "sun.nio.ch.*SelectorImpl.doSelect",
                          "sun.nio.ch.*SelectorImpl.wakeup", "sun.nio.ch.*SelectorImpl.clearInterrupt"),
    .dequeuing =
        PATTERNS("*Queue*.take*", "*Queue*.poll*", "*Queue*.remove", "*Deque*.take*", "*Deque*.poll*"),
    .starting = PATTERNS("*.run", "*.runWith", "*.runWorker", "*.call", "*.lambda$*"),
    .pool_loop = ".runWorker",
    .pool_idle = ".getTask",
    .helper_threads = hotspot_helper_threads,
    .loading = PATTERNS("InstanceKlass::*", "SystemDictionary::*"),
    .class_init_lock = "[I",
    .waiting = PATTERNS("jdk.internal.misc.*", "sun.misc.Unsafe.*", "java.lang.System$*", VIRTUAL_THREADS,
                        "java.lang.Object.wait*", "java.lang.Thread.sleep*", "java.util.concurrent.locks.*",
                        "java.util.concurrent.*Queue*", "java.util.concurrent.*Deque*",
                        "java.util.concurrent.Semaphore*", "java.util.concurrent.TimeUnit.*",
                        "java.util.concurrent.ForkJoinPool.*Block"),
    .parking = PATTERNS("*.Unsafe.park", "java.lang.Object.wait*"),
    .sleeping = PATTERNS("java.lang.Thread.sleep*"),
    .thread_starts = PATTERNS("java.lang.Thread.run*", "*$$Lambda*", "java.util.concurrent.*.run*",
                              "java.util.concurrent.*.call", "com.lmax.disruptor.*"),
    .enqueuing = PATTERNS("*Queue.put*", "*Queue.offer*", "*Deque.put*", "*Deque.offer*",
                          "*.LinkedTransferQueue.transfer", "*.LinkedTransferQueue.tryTransfer",
                          "org.apache.log4j.AsyncAppender.append", "com.lmax.disruptor.*Sequencer.next"),
    .main = PATTERNS("*.main"),
    .acquiring = PATTERNS("java.util.concurrent.Semaphore.*"),
    .acquire_calls = PATTERNS("acquire*", "tryAcquire"),
    .release_calls = PATTERNS("*[Rr]elease*"),
    .borrowing = PATTERNS("*.borrow", "*.borrow[A-Z]*", "*.getConnection*", "*Pool*.checkout*",
                          "*Pool*.lease*", "*Pool*.acquire*", "*Pool*.getPoolEntry*", "*Pool*.getPermit"),
    .timed = PATTERNS("*.parkNanos", "*.parkUntil", "*.awaitNanos"),
    .serving =
        PATTERNS("*.servlet.http.HttpServlet.service", "*.CoyoteAdapter.service",
                 "*.ApplicationFilterChain.*", "org.eclipse.jetty.*.handle", "io.undertow.*.handleRequest",
                 "com.sun.net.httpserver.Filter$Chain.doFilter", "io.grpc.stub.ServerCalls$*"),
    .task_runners = PATTERNS("*Executor.runWorker", "*.QueuedThreadPool.runJob", "*.ForkJoinTask.doExec",
                             "*.ThreadPerTaskExecutor$*.run", "java.lang.VirtualThread.run"),
    .between_tasks =
        PATTERNS("*Executor.getTask", "*.QueuedThreadPool*.idleJobPoll", "*.ReservedThreadExecutor*"),
    .scheduled = PATTERNS("*$ScheduledFutureTask.run"),
    .initializing = PATTERNS("InstanceKlass::initialize*", "InstanceKlass::check_link_state_and_wait*"),
    .writing = PATTERNS("*$WriteLock.lock*"),
};
