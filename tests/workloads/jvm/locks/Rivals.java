package workloads.locks;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/** Makes a thread wait in ways that are easy to miscount. Each wait is printed as "waited NANOS". */
final class Rivals {
    private static final List<Long> waits = new ArrayList<>();
    private static volatile int finished;

    /** Each wait lasts MILLIS. Meanwhile the waiter is woken in vain, and its lock is moved. */
    static long disturbed(Guard guard, int count, long millis) throws Exception {
        BlockingQueue<Boolean> turns = new LinkedBlockingQueue<>();
        Thread waiter = start("waiter", () -> {
            for (int i = 0; i < count; i++) {
                turns.take();
                timeWait(guard, () -> { });
            }
        });
        for (int i = 0; i < count; i++) {
            guard.hold(() -> {
                turns.put(true);
                for (int step = 0; step < 8; step++) {
                    Thread.sleep(millis / 8);
                    LockSupport.unpark(waiter);
                    if (step == 4) {
                        System.gc();
                    }
                }
            });
            while (finished <= i) {
                Thread.sleep(1);
            }
        }
        return print(waiter);
    }

    /**
     * Two threads want the lock again as soon as they let it go, and do not sleep while they hold it. With a
     * fair lock they take turns. Otherwise the one that is woken mostly finds it taken again.
     */
    static long greedy(Guard guard, int count, long micros) throws Exception {
        Crew.Task rounds = () -> {
            for (int i = 0; i < count; i++) {
                timeWait(guard, Work.computing(micros));
            }
        };
        return print(start("rival-0", rounds), start("rival-1", rounds));
    }

    private static void timeWait(Guard guard, Crew.Task work) throws Exception {
        long before = System.nanoTime();
        guard.hold(() -> {
            waits.add(System.nanoTime() - before);
            finished++;
            work.run();
        });
    }

    private static long print(Thread... threads) throws InterruptedException {
        for (Thread thread : threads) {
            thread.join();
        }
        waits.forEach(nanos -> System.out.println("waited " + nanos));
        waits.clear();
        long count = finished;
        finished = 0;
        return count;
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

    /** One wait for each lock. Returns the nanoseconds that they took. */
    static long once(List<? extends Guard> guards, long millis) throws Exception {
        long total = 0;
        for (Guard guard : guards) {
            long[] waited = new long[1];
            Thread[] waiter = new Thread[1];
            guard.hold(() -> {
                waiter[0] = start("request", () -> {
                    long before = System.nanoTime();
                    guard.hold(() -> waited[0] = System.nanoTime() - before);
                });
                while (waiter[0].getState() == Thread.State.RUNNABLE) {
                    Thread.yield();
                }
                Thread.sleep(millis);
            });
            waiter[0].join();
            total += waited[0];
        }
        return total;
    }
}
