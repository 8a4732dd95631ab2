package workloads;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** Asks for a collection while one thread cannot stop for it, and another, which is as busy, can. */
final class Straggler {
    private static final int PAGE_BYTES = 4096;
    private static final int SAMPLE_ROUNDS = 500_000;

    private static double roundsPerMilli;
    private static ByteBuffer mapped;
    private static int[] weights = {2, 3, 5, 7};
    static volatile long result;

    /** Gets the loop compiled, and times it. */
    static long warmUp() {
        for (int i = 0; i < 30_000; i++) {
            summarize(100);
        }
        long bestNanos = Long.MAX_VALUE;
        for (int i = 0; i < 20; i++) {
            long before = System.nanoTime();
            summarize(SAMPLE_ROUNDS);
            bestNanos = Math.min(bestNanos, System.nanoTime() - before);
        }
        roundsPerMilli = 1e6 * SAMPLE_ROUNDS / bestNanos;
        return bestNanos;
    }

    static long loop(int millis) throws InterruptedException {
        int rounds = (int) Math.min(Integer.MAX_VALUE / 2, millis * roundsPerMilli);
        collectDuring("quarterly-report-builder", () -> summarize(rounds));
        return millis;
    }

    /** From JDK 19 one thread's stack trace takes a handshake with it, and no safepoint. */
    static long peek(int millis) throws InterruptedException {
        int rounds = (int) Math.min(Integer.MAX_VALUE / 2, millis * roundsPerMilli);
        during("quarterly-report-builder", () -> summarize(rounds), Thread::getStackTrace);
        return millis;
    }

    static long map(int pages, String path) throws IOException {
        try (FileChannel file = FileChannel.open(Paths.get(path))) {
            mapped = file.map(FileChannel.MapMode.READ_ONLY, 0, (long) pages * PAGE_BYTES);
        }
        return pages;
    }

    /** A bulk copy has no safepoint between its pages. */
    static long read(int pages) throws InterruptedException {
        byte[] copy = new byte[pages * PAGE_BYTES];
        collectDuring("search-index-reader", () -> mapped.get(copy));
        return pages;
    }

    private static void collectDuring(String name, Runnable work) throws InterruptedException {
        during(name, work, culprit -> System.gc());
    }

    private static void during(String name, Runnable work, Consumer<Thread> request) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(1);
        Thread culprit = new Thread(() -> {
            started.countDown();
            work.run();
        }, name);
        Thread innocent = new Thread(() -> {
            while (culprit.isAlive()) {
                result++;
            }
        }, "order-worker");
        culprit.start();
        innocent.start();
        started.await();
        Thread.sleep(20);
        request.accept(culprit);
        innocent.join();
    }

    private static void summarize(int rounds) {
        result = checksum(rounds);
    }

    /** Counted, so C2 leaves out the safepoint poll unless UseCountedLoopSafepoints is on. */
    private static long checksum(int rounds) {
        long hash = 1;
        for (int i = 0; i < rounds; i++) {
            hash = (hash ^ (hash >>> 29)) * 0x9E3779B97F4A7C15L + weights[i & 3];
        }
        return hash;
    }
}
