package workloads.pauses;

import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** A thread that waits for good, below hot methods. Prints the JVM's own trace of it, as "at METHOD LINE". */
final class Queuers {
    private static final ReentrantLock lock = new ReentrantLock();
    private static volatile long rounds;

    static void reserve() {
        lock.lock();
        lock.unlock();
    }

    /** A loop's step has an earlier line than the code before it, which takes a long entry in the table. */
    static void price() {
        for (int i = 0; i < 2; reserve()) {
            rounds++;
            i++;
        }
    }

    static void checkOut() {
        rounds++;
        price();
    }

    static void start() throws Exception {
        Thread waiter = Culprits.once("buyer", () -> {
            for (;;) checkOut();
        });
        while (rounds < 200_000) Thread.sleep(1);
        lock.lock();
        while (LockSupport.getBlocker(waiter) == null || waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        Thread.sleep(20); // it may have been woken just before
        for (StackTraceElement frame : waiter.getStackTrace())
            System.out.println("at " + frame.getClassName() + "." + frame.getMethodName() + " " + frame.getLineNumber());
    }
}
