package workloads.pauses;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Closing a shared arena takes a handshake with every thread. It needs JDK 21, so it goes by reflection. */
final class Arenas {
    private static final AtomicLong closingNs = new AtomicLong();

    static void closeIndex(Method open) throws Exception {
        AutoCloseable arena = (AutoCloseable) open.invoke(null);
        long began = System.nanoTime();
        arena.close();
        closingNs.addAndGet(System.nanoTime() - began);
    }

    static long score() {
        long hash = 0;
        for (int i = 0; i < 100_000; i++) hash = hash * 31 + i;
        return hash;
    }

    static long closeFor(int ms) throws Exception {
        Method open = Class.forName("java.lang.foreign.Arena").getMethod("ofShared");
        long end = System.nanoTime() + ms * 1_000_000L;
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            threads.add(Culprits.once("searcher", () -> {
                while (System.nanoTime() < end) Culprits.sink = score();
            }));
            threads.add(Culprits.once("index-closer", () -> {
                while (System.nanoTime() < end) closeIndex(open);
            }));
        }
        for (Thread thread : threads) thread.join();
        return closingNs.get();
    }
}
