package workloads.locks;

import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Threads named "bystander-*" that wait in every way but for a lock. Their waits keep ending. */
final class Idlers {
    private static final long MILLIS = 40;
    private static final TimeUnit UNIT = TimeUnit.MILLISECONDS;

    static long start() {
        repeat("sleep", () -> Thread.sleep(MILLIS));
        repeat("park", () -> LockSupport.parkNanos(UNIT.toNanos(MILLIS)));
        repeat("wait", Idlers::waitOnMonitor);
        repeat("condition", Idlers::waitOnCondition);
        repeat("queue", () -> new LinkedBlockingQueue<>().poll(MILLIS, UNIT));
        repeat("rendezvous", () -> new SynchronousQueue<>().poll(MILLIS, UNIT));
        repeat("latch", () -> new CountDownLatch(1).await(MILLIS, UNIT));
        repeat("semaphore", () -> new Semaphore(0).tryAcquire(MILLIS, UNIT));
        repeat("future", () -> new FutureTask<>(() -> 0).get(MILLIS, UNIT));
        repeat("completable", () -> new CompletableFuture<>().get(MILLIS, UNIT));
        repeat("join", () -> Thread.currentThread().join(MILLIS));
        startPools();
        return 0;
    }

    private static void startPools() {
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(8, task -> daemon("pool", task));
        pool.prestartAllCoreThreads();
        ForkJoinPool forkJoin = new ForkJoinPool(2);
        pool.scheduleWithFixedDelay(() -> forkJoin.execute(() -> {}), 0, MILLIS, UNIT);
        new Timer("bystander-timer", true).schedule(new TimerTask() {
            @Override
            public void run() {}
        }, 0, MILLIS);
    }

    private static void waitOnMonitor() throws InterruptedException {
        Object monitor = new Object();
        synchronized (monitor) {
            monitor.wait(MILLIS);
        }
    }

    private static void waitOnCondition() throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        lock.newCondition().await(MILLIS, UNIT);
        lock.unlock();
    }

    private static void repeat(String name, Crew.Task wait) {
        daemon(name, () -> {
            while (true) {
                try {
                    wait.run();
                } catch (TimeoutException expected) {
                    // This is how a wait for a future ends.
                } catch (Exception e) {
                    e.printStackTrace();
                    System.exit(1);
                }
            }
        }).start();
    }

    private static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, "bystander-" + name);
        thread.setDaemon(true);
        return thread;
    }
}
