package workloads.locks;

import java.io.OutputStream;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

/** What a thread does while it holds a lock. */
final class Work {
    static volatile long result;

    static Crew.Task sleeping(long micros) {
        return () -> sleep(TimeUnit.MICROSECONDS.toNanos(micros));
    }

    static Crew.Task computing(long micros) {
        return () -> compute(TimeUnit.MICROSECONDS.toNanos(micros));
    }

    static Crew.Task writing(OutputStream file) {
        return () -> file.write(new byte[] {'\n'});
    }

    /** Each call takes glibc's lock, as the blocks are too large for its cache. */
    static Crew.Task allocatingNatively() {
        return () -> {
            for (int i = 0; i < 10_000; i++) {
                new Deflater().end();
            }
        };
    }

    /** One park is not enough: the lock may have left this thread a permit. */
    static void sleep(long nanos) {
        long end = System.nanoTime() + nanos;
        for (long left = nanos; left > 0; left = end - System.nanoTime()) {
            LockSupport.parkNanos(left);
        }
    }

    private static void compute(long nanos) {
        long state = 1;
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            for (int i = 0; i < 10_000; i++) {
                state = state * 31 + (state >>> 7);
            }
        }
        result = state;
    }
}
