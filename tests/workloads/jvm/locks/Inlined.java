package workloads.locks;

import java.util.concurrent.locks.LockSupport;

/**
 * Threads that contend from small methods, which a compiler inlines into descend(). There are no
 * lambdas, because getStackTrace() hides their frames on some JDKs and not on others.
 */
final class Inlined extends Thread {
    private static final class Gate {}

    private static final int WARM_UP_CALLS = 30_000;
    private static final long HOLD_NANOS = 10_000_000;
    private static final Gate gate = new Gate();
    private static final Inlined[] threads = new Inlined[3];
    private static volatile boolean slow;

    private final int depth;

    private Inlined(int depth) {
        this.depth = depth;
        setDaemon(true);
    }

    static long contend(int depth) {
        for (int i = 0; i < WARM_UP_CALLS; i++) {
            descend(i % 2); // Both branches, or taking the other would discard the compiled code.
        }
        slow = true;
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Inlined(depth);
            threads[i].start();
        }
        return threads.length;
    }

    static long printStack(String topMethod) throws InterruptedException {
        for (int i = 0; ; i++) {
            StackTraceElement[] frames = threads[i % threads.length].getStackTrace();
            if (frames.length > 0 && frames[0].getMethodName().equals(topMethod)) {
                StringBuilder line = new StringBuilder("stack " + topMethod);
                for (StackTraceElement frame : frames) {
                    line.append(' ').append(frame.getClassName()).append('.').append(frame.getMethodName());
                }
                System.out.println(line);
                return frames.length;
            }
            Thread.sleep(1);
        }
    }

    @Override
    public void run() {
        try {
            while (true) {
                descend(depth);
                Thread.sleep(1);
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            outer();
        }
    }

    private static void outer() {
        middle();
    }

    private static void middle() {
        inner();
    }

    private static void inner() {
        synchronized (gate) {
            linger();
        }
    }

    private static void linger() {
        if (slow) {
            LockSupport.parkNanos(HOLD_NANOS);
        }
    }
}
