package workloads;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Threads that sleep for good, some way down their stacks. */
final class Sleepers {
    static long start(int count, int depth) throws InterruptedException {
        CountDownLatch arrived = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> descend(depth, arrived), "sleeper-" + i);
            thread.setDaemon(true);
            thread.start();
        }
        arrived.await();
        return count;
    }

    private static void descend(int depth, CountDownLatch arrived) {
        if (depth > 0) {
            descend(depth - 1, arrived);
            return;
        }
        arrived.countDown();
        while (true) {
            LockSupport.park();
        }
    }
}
