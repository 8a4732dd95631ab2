package workloads.locks;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Threads that get stuck, for good or until they are released. Each jam's threads are NAME-0, NAME-1 and so on. */
final class Jams {
    private static final CountDownLatch released = new CountDownLatch(1);
    private static final CountDownLatch initializing = new CountDownLatch(1);
    private static final Phaser finished = new Phaser(1);
    private static final Phaser pair = new Phaser(2);
    private static final AtomicLong waitedNanos = new AtomicLong();

    /** Each thread takes one lock and wants the next. Three more, called "behind", want the first. */
    static long cycle(String name, List<Guard> guards) throws Exception {
        Phaser holding = new Phaser(guards.size() + 1);
        for (int i = 0; i < guards.size(); i++) {
            Guard own = guards.get(i);
            Guard next = guards.get((i + 1) % guards.size());
            start(name + "-" + i, () -> own.hold(() -> {
                holding.arriveAndAwaitAdvance();
                takeSecond(next);
            }));
        }
        holding.arriveAndAwaitAdvance();
        for (int i = 0; i < 3; i++) {
            start("behind-" + i, () -> guards.get(0).hold(() -> {}));
        }
        while (ManagementFactory.getThreadMXBean().findDeadlockedThreads() == null) {
            Thread.sleep(10);
        }
        return guards.size();
    }

    private static void takeSecond(Guard guard) throws Exception {
        guard.hold(() -> {});
    }

    static long jam(String name) throws Exception {
        Lock first = new ReentrantLock();
        Lock second = new ReentrantLock();
        ReadWriteLock shared = new ReentrantReadWriteLock();
        switch (name) {
        case "initializers":
            return startPair(name, Left::use, Right::use);
        case "initializer-and-monitor":
            return startPair(name, NeedsMonitor::use, () -> {
                synchronized (Jams.class) {
                    pair.arriveAndAwaitAdvance();
                    NeedsMonitor.use();
                }
            });
        case "abandoned":
            start("leaver", first::lock).join();
            start(name + "-0", first::lock);
            return 1;
        case "upgrade":
            start(name + "-0", () -> {
                shared.readLock().lock();
                shared.writeLock().lock();
            });
            return 1;
        case "timed":
            return startPair(name, () -> {
                first.lock();
                pair.arriveAndAwaitAdvance();
                second.tryLock(1, TimeUnit.HOURS);
            }, () -> {
                second.lock();
                pair.arriveAndAwaitAdvance();
                first.lock();
            });
        case "initializer":
            start("warm-up", Tables::use);
            initializing.await();
            return startWaiters(name, Tables::use);
        case "reader":
            awaitParked(start("exporter", () -> holding(shared.readLock(), Jams::exportAll)));
            awaitParked(start("updater", () -> holding(shared.writeLock(), () -> {})));
            return startWaiters(name, () -> holding(shared.readLock(), () -> {}));
        default:
            throw new IllegalArgumentException(name);
        }
    }

    /** Returns the nanoseconds that the waiters waited. */
    static long release() {
        released.countDown();
        finished.arriveAndAwaitAdvance();
        return waitedNanos.get();
    }

    static void awaitRelease() {
        try {
            released.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static Thread start(String name, Crew.Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private static long startPair(String name, Crew.Task one, Crew.Task other) {
        start(name + "-0", one);
        start(name + "-1", other);
        return 2;
    }

    private static long startWaiters(String name, Crew.Task task) {
        int count = 4;
        finished.bulkRegister(count);
        for (int i = 0; i < count; i++) {
            start(name + "-" + i, () -> {
                long before = System.nanoTime();
                task.run();
                waitedNanos.addAndGet(System.nanoTime() - before);
                finished.arrive();
            });
        }
        return count;
    }

    private static void awaitParked(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
    }

    private static void holding(Lock lock, Crew.Task work) throws Exception {
        lock.lock();
        work.run();
        lock.unlock();
    }

    private static void exportAll() {
        awaitRelease();
    }

    private static final class Left {
        static {
            pair.arriveAndAwaitAdvance();
            Right.use();
        }

        static void use() {}
    }

    private static final class Right {
        static {
            pair.arriveAndAwaitAdvance();
            Left.use();
        }

        static void use() {}
    }

    private static final class NeedsMonitor {
        static {
            pair.arriveAndAwaitAdvance();
            synchronized (Jams.class) {
                Work.result++;
            }
        }

        static void use() {}
    }

    static final class Tables {
        static {
            initializing.countDown();
            awaitRelease();
        }

        static void use() {}
    }
}
