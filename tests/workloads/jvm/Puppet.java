package workloads;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.Random;

/**
 * Pauses when it is told to. Prints "ready", then obeys one command a line until its input ends,
 * and answers each with "done" and a result. Commands may also be given as arguments.
 *
 * <pre>
 * gc N             call System.gc() N times
 * dump N           dump every thread's stack N times
 * safepoints N     N safepoints that do next to no work (FindDeadlocks)
 * jostle N         call System.gc() N times, while another thread makes such safepoints
 * churn MB         allocate over a live set that is slowly replaced, so that old garbage builds up
 * retain MB        grow or shrink a second live set, of small objects
 * flood MB         replace that much of it from two threads, faster than a collector can follow
 * array MB         allocate one array of that size
 * arrays MB COUNT  allocate so many, a millisecond apart
 * inflate COUNT    leave so many idle monitors for the next safepoint to clean up
 * touch MB         keep that much memory resident outside the heap
 * ring LOG2        keep a ring of 2^LOG2 nodes, which is slow to mark
 * threads N DEPTH  start N threads that sleep, DEPTH calls down
 * spin MS          use the CPU for that long, and allocate nothing
 * warm 0           compile the counted loop
 * loop MS          collect while another thread spends that long in the loop
 * peek MS          ask for that thread's stack trace instead
 * clear MB         a safepoint while another thread allocates an array of that size
 * copy MB          the same while it copies one, from compiled code
 * map PAGES PATH   map a file
 * read PAGES       collect while another thread reads its next pages
 * time N GAP_MS    the median nanoseconds of N such safepoints, each after a sleep of GAP_MS
 * young N GAP_MS   the same for N young collections
 * exit STATUS      System.exit()
 * </pre>
 */
public final class Puppet {
    private static final int BLOCK_BYTES = 1024;
    private static final int BLOCKS_PER_MB = 1024;
    private static final int LIVE_MB = 24;
    private static final int ONE_SURVIVOR_IN = 4;

    private static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    private static final byte[][] live = new byte[LIVE_MB * BLOCKS_PER_MB][];
    static volatile byte[] garbage;

    public static void main(String[] args) throws IOException, InterruptedException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String command : args) {
            answer(command);
        }
        for (String command; (command = input.readLine()) != null; ) {
            answer(command);
        }
    }

    private static void answer(String command) throws IOException, InterruptedException {
        long result = obey(command.split(" "));
        System.out.println("done ".concat(Long.toString(result)));
    }

    private static long obey(String[] words) throws IOException, InterruptedException {
        int number = Integer.parseInt(words[1]);
        switch (words[0]) {
        case "gc":
            return repeat(number, System::gc);
        case "dump":
            return repeat(number, Thread::getAllStackTraces);
        case "safepoints":
            return repeat(number, threads::findMonitorDeadlockedThreads);
        case "jostle":
            return jostle(number);
        case "churn":
            return churn(number);
        case "retain":
            return Pressure.retain(number);
        case "flood":
            return Pressure.flood(number);
        case "array":
            garbage = new byte[number << 20];
            return number;
        case "arrays":
            return Bulk.allocate(number, Integer.parseInt(words[2]));
        case "inflate":
            return Bulk.inflate(number);
        case "touch":
            return Bulk.touch(number);
        case "clear":
            return Bulk.clear(number);
        case "copy":
            return Bulk.copy(number);
        case "ring":
            return Ring.build(number);
        case "threads":
            return Sleepers.start(number, Integer.parseInt(words[2]));
        case "spin":
            return spin(number);
        case "warm":
            return Straggler.warmUp();
        case "loop":
            return Straggler.loop(number);
        case "peek":
            return Straggler.peek(number);
        case "map":
            return Straggler.map(number, words[2]);
        case "read":
            return Straggler.read(number);
        case "young":
            return YoungPauses.medianNanos(number, Integer.parseInt(words[2]));
        case "time":
            return medianSafepointNanos(number, Integer.parseInt(words[2]));
        case "exit":
            System.exit(number);
            return number;
        default:
            throw new IllegalArgumentException(words[0]);
        }
    }

    private static long repeat(int times, Runnable action) {
        for (int i = 0; i < times; i++) {
            action.run();
        }
        return times;
    }

    private static long jostle(int collections) {
        Thread collecting = new Thread(() -> repeat(collections, System::gc));
        collecting.start();
        while (collecting.isAlive()) {
            threads.findMonitorDeadlockedThreads();
        }
        return collections;
    }

    private static long spin(int millis) {
        long end = System.nanoTime() + millis * 1_000_000L;
        while (System.nanoTime() < end) {
            continue;
        }
        return millis;
    }

    private static long churn(int megabytes) {
        Random random = new Random(1);
        for (int i = 0; i < megabytes * BLOCKS_PER_MB; i++) {
            garbage = new byte[BLOCK_BYTES];
            if (i % ONE_SURVIVOR_IN == 0) {
                live[random.nextInt(live.length)] = garbage;
            }
        }
        return megabytes;
    }

    private static long medianSafepointNanos(int count, int gapMillis) throws InterruptedException {
        long[] nanos = new long[count];
        for (int i = 0; i < count; i++) {
            if (gapMillis > 0) {
                Thread.sleep(gapMillis);
            }
            long before = System.nanoTime();
            threads.findMonitorDeadlockedThreads();
            nanos[i] = System.nanoTime() - before;
        }
        Arrays.sort(nanos);
        return nanos[count / 2];
    }
}
