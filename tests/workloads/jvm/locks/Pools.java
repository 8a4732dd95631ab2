package workloads.locks;

import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Threads called "wanting-N" that have work and lack something, beside others that only lack work. */
final class Pools {
    private static final int WANTING = 4;

    static long exhaust(String kind) throws Exception {
        Crew.Task want = emptied(kind);
        AtomicInteger number = new AtomicInteger();
        ExecutorService workers = Executors.newFixedThreadPool(2 * WANTING, task -> {
            int n = number.getAndIncrement();
            Thread thread = new Thread(task, (n < WANTING ? "wanting-" : "bystander-") + n);
            thread.setDaemon(true);
            return thread;
        });
        // Until the pool is full, each task gets a new thread.
        for (int i = 0; i < 2 * WANTING; i++) {
            Crew.Task task = i < WANTING ? want : () -> {};
            workers.submit(() -> handleOrder(task));
        }
        return WANTING;
    }

    /** Consumers that wait in the same calls as the threads above, some of them as an executor's task. */
    static long startConsumers() {
        BlockingQueue<Object> jobs = new LinkedBlockingQueue<>();
        BlockingQueue<Object> handoffs = new SynchronousQueue<>(true);
        Semaphore signal = new Semaphore(0);
        ExecutorService hosts = Executors.newCachedThreadPool(task -> {
            Thread thread = new Thread(task, "bystander-hosted");
            thread.setDaemon(true);
            return thread;
        });
        for (int i = 0; i < WANTING; i++) {
            Jams.start("bystander-consumer", () -> consume(jobs));
            Jams.start("bystander-receiver", () -> consume(handoffs));
            Jams.start("bystander-signalled", () -> consume(jobs, signal));
            hosts.submit(() -> consume(jobs));
            hosts.submit(() -> consume(jobs, signal));
        }
        return 5 * WANTING;
    }

    private static Object consume(BlockingQueue<Object> jobs) throws InterruptedException {
        while (true) {
            Work.result += jobs.take().hashCode();
        }
    }

    private static Object consume(BlockingQueue<Object> jobs, Semaphore signal) throws InterruptedException {
        while (true) {
            signal.acquire();
            Work.result += jobs.remove().hashCode();
        }
    }

    private static void workByPermit(Semaphore permits) throws InterruptedException {
        while (true) {
            permits.acquire();
            Work.result++;
            permits.release();
        }
    }

    private static Object handleOrder(Crew.Task task) throws Exception {
        task.run();
        return null;
    }

    private static Crew.Task emptied(String kind) throws Exception {
        BlockingQueue<Object> queue = new ArrayBlockingQueue<>(1);
        switch (kind) {
        case "permits":
            Semaphore permits = new Semaphore(0);
            return () -> permits.acquire();
        case "permits-in-loop":
            Semaphore none = new Semaphore(0);
            return () -> workByPermit(none);
        case "full-queue":
            queue.put(kind);
            return () -> queue.put(kind);
        case "queue-as-pool":
            return () -> queue.take();
        case "hikari":
            HikariDataSource pool = new HikariDataSource();
            pool.setDriverClassName("org.h2.Driver");
            pool.setJdbcUrl("jdbc:h2:mem:");
            pool.setMaximumPoolSize(1);
            pool.setConnectionTimeout(0);
            Connection kept = pool.getConnection();
            return () -> pool.getConnection().equals(kept);
        default:
            throw new IllegalArgumentException(kind);
        }
    }
}
