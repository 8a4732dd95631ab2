package workloads.locks;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Threads that repeat a task which takes a lock, and that keep their own account of the waiting. */
final class Crew {
    interface Task {
        void run() throws Exception;
    }

    private static final ThreadMXBean jvm = ManagementFactory.getThreadMXBean();

    private final List<Member> members = new ArrayList<>();
    private final AtomicLong calls = new AtomicLong();
    private volatile boolean running = true;

    Crew(String name, int size, Task task) {
        jvm.setThreadContentionMonitoringEnabled(true);
        for (int i = 0; i < size; i++) {
            members.add(new Member(name + "-" + i, task));
        }
        members.forEach(Thread::start);
    }

    /** Runs the part of a member's task that holds the lock, whose time is therefore not waiting. */
    static void holding(Task work) throws Exception {
        long before = System.nanoTime();
        work.run();
        ((Member) Thread.currentThread()).waitedNanos -= System.nanoTime() - before;
    }

    long await(int moreCalls) throws InterruptedException {
        for (long target = calls.get() + moreCalls; calls.get() < target; ) {
            Thread.sleep(10);
        }
        return calls.get();
    }

    long stop() throws InterruptedException {
        running = false;
        for (Member member : members) {
            member.join();
        }
        return calls.get();
    }

    long waitedNanos() {
        return members.stream().mapToLong(member -> member.waitedNanos).sum();
    }

    long blockedNanos() {
        return TimeUnit.MILLISECONDS.toNanos(members.stream().mapToLong(member -> member.blockedMillis).sum());
    }

    private final class Member extends Thread {
        private final Task task;
        long waitedNanos;
        long blockedMillis;

        Member(String name, Task task) {
            super(name);
            this.task = task;
            setDaemon(true);
        }

        @Override
        public void run() {
            try {
                while (running) {
                    long before = System.nanoTime();
                    task.run();
                    long took = System.nanoTime() - before;
                    waitedNanos += took;
                    calls.incrementAndGet();
                    Thread.sleep(1); // Or an unfair lock would go straight back to this thread.
                }
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
            blockedMillis = jvm.getThreadInfo(getId()).getBlockedTime();
        }
    }
}
