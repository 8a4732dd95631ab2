package workloads;

import java.lang.ref.WeakReference;
import java.util.Arrays;

/** Times young collections as the application feels them. Next to nothing survives them. */
final class YoungPauses {
    private static final int BLOCK_BYTES = 16 * 1024;

    static volatile byte[] garbage;

    static long medianNanos(int count, int gapMillis) throws InterruptedException {
        long[] nanos = new long[count];
        for (int i = 0; i < count; i++) {
            if (gapMillis > 0) {
                Thread.sleep(gapMillis);
            }
            nanos[i] = timeNext();
        }
        Arrays.sort(nanos);
        return nanos[count / 2];
    }

    /** The length of the allocation during which a weak reference was cleared. */
    private static long timeNext() {
        WeakReference<Object> canary = new WeakReference<>(new Object());
        long before, after = System.nanoTime();
        do {
            before = after;
            garbage = new byte[BLOCK_BYTES];
            after = System.nanoTime();
        } while (canary.get() != null);
        return after - before;
    }
}
