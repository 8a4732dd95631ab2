package workloads.locks;

import java.util.Arrays;
import java.util.concurrent.locks.ReentrantLock;

/** Two threads pass a fair lock to and fro. On one CPU, each pass is one wait that sleeps. */
final class Handoff {
    private static final ReentrantLock lock = new ReentrantLock(true);

    static {
        lock.lock();
        Thread partner = new Thread(() -> {
            lock.lock();
            while (true) {
                pass();
            }
        }, "partner");
        partner.setDaemon(true);
        // It runs code of this class, so it gets going only when this block has ended.
        partner.start();
    }

    /** The 10th percentile of the nanoseconds that a batch of round trips takes, each after a sleep. */
    static long lowNanos(int batches, int size, int gapMillis) throws InterruptedException {
        long[] nanos = new long[batches];
        for (int batch = 0; batch < batches; batch++) {
            Thread.sleep(gapMillis);
            long before = System.nanoTime();
            for (int i = 0; i < size; i++) {
                pass();
            }
            nanos[batch] = System.nanoTime() - before;
        }
        Arrays.sort(nanos);
        return nanos[batches / 10];
    }

    private static void pass() {
        while (!lock.hasQueuedThreads()) {
            Thread.yield();
        }
        lock.unlock();
        lock.lock();
    }
}
