package workloads;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;

/** Gives the JVM itself much to do at once. */
final class Bulk {
    private static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    private static long[] from = new long[8];
    private static long[] to = new long[8];
    private static ByteBuffer resident;
    static volatile Object sink;

    static long allocate(int megabytes, int count) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            sink = new byte[megabytes << 20];
            Thread.sleep(1);
        }
        return (long) megabytes * count << 20;
    }

    /** Hashing a locked object inflates its monitor. */
    static long inflate(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            Object object = sink = new Object();
            synchronized (object) {
                sum += object.hashCode();
            }
        }
        return sum;
    }

    static long touch(int megabytes) {
        resident = ByteBuffer.allocateDirect(megabytes << 20);
        return resident.capacity();
    }

    static long clear(int megabytes) throws InterruptedException {
        sink = null;
        System.gc();
        stopDuring(() -> growBuffer(megabytes));
        return megabytes;
    }

    static long copy(int megabytes) throws InterruptedException {
        if (from.length != megabytes << 17) {
            for (int i = 0; i < 50_000; i++) {
                snapshot();
            }
            from = new long[megabytes << 17];
            to = new long[megabytes << 17];
        }
        stopDuring(Bulk::snapshot);
        return megabytes;
    }

    private static void growBuffer(int megabytes) {
        sink = new byte[megabytes << 20];
    }

    private static void snapshot() {
        System.arraycopy(from, 0, to, 0, from.length);
    }

    private static void stopDuring(Runnable work) throws InterruptedException {
        Thread culprit = new Thread(work, "batch-job");
        culprit.start();
        Thread.sleep(3);
        threads.findMonitorDeadlockedThreads();
        culprit.join();
    }
}
