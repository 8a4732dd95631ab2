package workloads.locks;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** Virtual threads, from JDK 21. They are made by reflection, since this is built for JDK 8. */
final class Virtuals {
    private static final ExecutorService executor = newExecutor();
    private static final LongAdder waitedNanos = new LongAdder();
    private static final Phaser finished = new Phaser(1);
    private static volatile boolean running = true;

    static long idle(int count) throws Exception {
        CountDownLatch never = new CountDownLatch(1);
        for (int i = 0; i < count; i++) {
            start(never::await);
        }
        executor.submit(() -> Work.sleep(1)).get();
        return count;
    }

    static long contend(Guard guard, int count) {
        return repeat(count, () -> post(guard));
    }

    /** One lock that two methods take. Waits are so short that a waiter has often gone a moment after. */
    static long churn(int count) {
        Lock lock = new ReentrantLock(true);
        return repeat(count / 2, () -> debit(lock)) + repeat(count / 2, () -> credit(lock));
    }

    /** Returns the nanoseconds that they waited. */
    static long stop() {
        running = false;
        finished.arriveAndAwaitAdvance();
        return waitedNanos.sum();
    }

    /** Tasks that want something from an empty queue, beside consumers that loop on another. */
    static long exhaust(int count) {
        BlockingQueue<Object> pool = new ArrayBlockingQueue<>(1);
        BlockingQueue<Object> jobs = new LinkedBlockingQueue<>();
        for (int i = 0; i < count; i++) {
            start(() -> consume(jobs));
            start(() -> render(pool));
        }
        return count;
    }

    /** No thread can leave its carrier from inside an initializer, or while it waits for one. */
    static long pin(int ready) {
        for (int i = 0; i < Runtime.getRuntime().availableProcessors() + ready; i++) {
            start(Jams.Tables::use);
        }
        return ready;
    }

    private static long repeat(int count, Crew.Task task) {
        finished.bulkRegister(count);
        for (int i = 0; i < count; i++) {
            start(() -> {
                while (running) {
                    task.run();
                    Thread.sleep(1);
                }
                finished.arrive();
            });
        }
        return count;
    }

    private static void debit(Lock lock) throws InterruptedException {
        lock.lock();
        Thread.sleep(1);
        lock.unlock();
    }

    private static void credit(Lock lock) throws InterruptedException {
        lock.lock();
        Thread.sleep(1);
        lock.unlock();
    }

    private static void render(BlockingQueue<Object> pool) throws InterruptedException {
        pool.add(pool.take());
    }

    private static void consume(BlockingQueue<Object> jobs) throws InterruptedException {
        while (true) {
            jobs.take();
        }
    }

    private static void post(Guard guard) throws Exception {
        long before = System.nanoTime();
        guard.hold(() -> {
            waitedNanos.add(System.nanoTime() - before);
            writeLedger();
        });
    }

    private static void writeLedger() throws InterruptedException {
        Thread.sleep(5);
    }

    private static void start(Crew.Task task) {
        executor.submit(() -> {
            task.run();
            return null;
        });
    }

    private static ExecutorService newExecutor() {
        try {
            return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
