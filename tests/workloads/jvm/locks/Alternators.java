package workloads.locks;

import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Threads whose idle waits and lock waits differ only in what they are parked for. */
final class Alternators {
    private static final int IDLE_WAITS = 4;
    private static final long WAIT_NS = 2_000_000;

    /** The kernel's ids of the threads are equal modulo `spacing`. Returns how many lock waits they made. */
    static long run(int threads, int spacing, int rounds) throws Exception {
        Object lock = blockerOfALock();
        CompletableFuture<Void> go = new CompletableFuture<>();
        List<FutureTask<Void>> chosen = new ArrayList<>();
        for (long first = -1; chosen.size() < threads; ) {
            CompletableFuture<Long> id = new CompletableFuture<>();
            CompletableFuture<Boolean> stays = new CompletableFuture<>();
            FutureTask<Void> task = start(() -> {
                id.complete(Long.parseLong(Files.readSymbolicLink(Paths.get("/proc/thread-self")).toFile().getName()));
                if (stays.get()) {
                    go.get();
                    alternate(lock, rounds);
                }
                return null;
            });
            first = first < 0 ? id.get() : first;
            stays.complete((id.get() - first) % spacing == 0);
            if (stays.get()) {
                chosen.add(task);
            }
        }
        go.complete(null);
        for (FutureTask<Void> task : chosen) {
            task.get();
        }
        return (long) threads * rounds;
    }

    private static FutureTask<Void> start(Callable<Void> body) {
        FutureTask<Void> task = new FutureTask<>(body);
        new Thread(task, "alternator").start();
        return task;
    }

    private static void alternate(Object lock, int rounds) {
        Object nothing = new CompletableFuture<Void>();
        for (int i = 0; i < rounds * (IDLE_WAITS + 1) + 1; i++) {
            LockSupport.parkNanos(i % (IDLE_WAITS + 1) == IDLE_WAITS ? lock : nothing, WAIT_NS);
        }
    }

    private static Object blockerOfALock() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        java.lang.reflect.Field field = ReentrantLock.class.getDeclaredField("sync");
        field.setAccessible(true);
        return field.get(lock);
    }
}
