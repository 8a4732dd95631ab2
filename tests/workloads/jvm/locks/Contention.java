package workloads.locks;

import static java.util.stream.Collectors.toList;

import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Contends for locks when it is told to. Prints "ready", then obeys one command a line until its
 * input ends, and answers each with "done" and a result. A crew is a group of threads and their lock.
 * GUARD is a kind of lock, or a crew whose lock is to be shared.
 *
 * <pre>
 * open LIBRARY                    bind a logging library to the slow console, and warm it up
 * log CREW N                      N threads log through that library
 * sleep CREW N GUARD MICROS       N threads take a new lock, and sleep while they hold it
 * compute CREW N GUARD MICROS     the same, but they never block while they hold it
 * write CREW N GUARD PATH         the same, but they write to a file
 * malloc CREW N                   N threads allocate and free native memory
 * inline DEPTH                    contend from inlined methods, DEPTH calls down
 * stack METHOD                    print the stack of one of those threads, when METHOD is on top
 * idle                            start threads that wait in every way but for a lock
 * listen WHAT                     see Listeners: channel, socket, selector or database
 * disturbed GUARD N MILLIS        see Rivals
 * greedy GUARD N MICROS           see Rivals
 * once GUARD N MILLIS             one wait for each of N new locks
 * alternate N SPACING ROUNDS      see Alternators
 * deploy CLASS MILLIS             see Classes
 * flood N                         see Classes
 * burst N CREW                    see Classes; then that crew contends for a ReentrantLock
 * link MILLIS IN_PARALLEL         see Classes
 * cycle NAME GUARD...             see Jams
 * jam NAME                        see Jams
 * release                         see Jams
 * exhaust KIND                    see Pools
 * consumers                       see Pools
 * async LIBRARY PATH              have "log" go through a queue, to a file
 * virtual-idle N                  see Virtuals
 * virtual-contend GUARD N         see Virtuals
 * virtual-churn N                 see Virtuals
 * virtual-stop                    see Virtuals
 * virtual-exhaust N               see Virtuals
 * virtual-pin N                   see Virtuals
 * await CREW N                    wait until the crew has held its lock N more times
 * stop CREW                       end the crew's threads
 * waited CREW                     nanoseconds that it spent in calls, less those holding the lock
 * blocked CREW                    nanoseconds for which the JVM says that it was blocked on monitors
 * reference CREW                  the bits of a reference to its lock
 * churn MB                        allocate that much garbage
 * gc                              call System.gc()
 * handoff BATCHES SIZE GAP_MS     see Handoff
 * </pre>
 */
public final class Contention {
    private static final Map<String, Crew> crews = new HashMap<>();
    private static final Map<String, Guard> guards = new HashMap<>();
    private static Crew.Task logger;
    static volatile byte[] garbage;

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String command; (command = input.readLine()) != null; ) {
            System.out.println("done " + obey(command.split(" ")));
        }
    }

    private static long obey(String[] words) throws Exception {
        switch (words[0]) {
        case "open":
            logger = Loggers.open(words[1]);
            return 0;
        case "log":
            return start(words, logger);
        case "sleep":
            return startGuarded(words, Work.sleeping(Long.parseLong(words[4])));
        case "compute":
            return startGuarded(words, Work.computing(Long.parseLong(words[4])));
        case "write":
            return startGuarded(words, Work.writing(new FileOutputStream(words[4])));
        case "malloc":
            return start(words, Work.allocatingNatively());
        case "inline":
            return Inlined.contend(Integer.parseInt(words[1]));
        case "stack":
            return Inlined.printStack(words[1]);
        case "idle":
            return Idlers.start();
        case "listen":
            return Listeners.start(words[1]);
        case "disturbed":
            return Rivals.disturbed(Guard.of(words[1]), Integer.parseInt(words[2]), Long.parseLong(words[3]));
        case "greedy":
            return Rivals.greedy(Guard.of(words[1]), Integer.parseInt(words[2]), Long.parseLong(words[3]));
        case "once":
            return Rivals.once(
                    Stream.generate(() -> Guard.of(words[1])).limit(Long.parseLong(words[2])).collect(toList()),
                    Long.parseLong(words[3]));
        case "alternate":
            return Alternators.run(Integer.parseInt(words[1]), Integer.parseInt(words[2]), Integer.parseInt(words[3]));
        case "deploy":
            return Classes.deploy(words[1], Long.parseLong(words[2]));
        case "flood":
            return Classes.flood(Integer.parseInt(words[1]));
        case "burst":
            return Classes.burst(
                    Integer.parseInt(words[1]), () -> obey(("sleep " + words[2] + " 3 reentrant 5000").split(" ")));
        case "link":
            return Classes.link(Long.parseLong(words[1]), Boolean.parseBoolean(words[2]));
        case "cycle":
            return Jams.cycle(words[1], Stream.of(words).skip(2).map(Guard::of).collect(toList()));
        case "jam":
            return Jams.jam(words[1]);
        case "release":
            return Jams.release();
        case "exhaust":
            return Pools.exhaust(words[1]);
        case "consumers":
            return Pools.startConsumers();
        case "async":
            logger = AsyncLoggers.open(words[1], new PrintStream(words[2]));
            return 0;
        case "virtual-idle":
            return Virtuals.idle(Integer.parseInt(words[1]));
        case "virtual-contend":
            return Virtuals.contend(Guard.of(words[1]), Integer.parseInt(words[2]));
        case "virtual-churn":
            return Virtuals.churn(Integer.parseInt(words[1]));
        case "virtual-stop":
            return Virtuals.stop();
        case "virtual-exhaust":
            return Virtuals.exhaust(Integer.parseInt(words[1]));
        case "virtual-pin":
            return Virtuals.pin(Integer.parseInt(words[1]));
        case "await":
            return crews.get(words[1]).await(Integer.parseInt(words[2]));
        case "stop":
            return crews.get(words[1]).stop();
        case "waited":
            return crews.get(words[1]).waitedNanos();
        case "blocked":
            return crews.get(words[1]).blockedNanos();
        case "reference":
            return References.bitsOf(guards.get(words[1]).identity());
        case "churn":
            return churn(Integer.parseInt(words[1]));
        case "gc":
            System.gc();
            return 0;
        case "handoff":
            return Handoff.lowNanos(
                    Integer.parseInt(words[1]), Integer.parseInt(words[2]), Integer.parseInt(words[3]));
        default:
            throw new IllegalArgumentException(words[0]);
        }
    }

    private static long startGuarded(String[] words, Crew.Task work) {
        Guard guard = guards.containsKey(words[3]) ? guards.get(words[3]) : Guard.of(words[3]);
        guards.put(words[1], guard);
        return start(words, () -> guard.hold(() -> Crew.holding(work)));
    }

    private static long start(String[] words, Crew.Task task) {
        int threads = Integer.parseInt(words[2]);
        crews.put(words[1], new Crew(words[1], threads, task));
        return threads;
    }

    private static long churn(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) {
            garbage = new byte[1024];
        }
        return megabytes;
    }
}
