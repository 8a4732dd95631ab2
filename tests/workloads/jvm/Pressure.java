package workloads;

import java.util.Arrays;
import java.util.Random;

/** A live set of small linked objects, which is slow to trace, and threads that replace it flat out. */
final class Pressure {
    private static final int LINKS_PER_CHAIN = 128;
    private static final int CHAINS_PER_MB = 128;
    // Longer than the 15 characters that the kernel keeps, and alike in those.
    private static final String[] THREADS = {"flooding-the-heap-from-the-left", "flooding-the-heap-from-the-right"};

    private static Link[] chains = new Link[0];

    /** 64 bytes, or 72 without compressed references. */
    private static final class Link {
        final Link next;
        long a, b, c, d, e, f;

        Link(Link next) {
            this.next = next;
        }
    }

    static long retain(int megabytes) {
        int kept = chains.length;
        chains = Arrays.copyOf(chains, megabytes * CHAINS_PER_MB);
        for (int i = kept; i < chains.length; i++) {
            chains[i] = newChain();
        }
        return megabytes;
    }

    static long flood(int megabytes) throws InterruptedException {
        Thread[] threads = new Thread[THREADS.length];
        for (int i = 0; i < threads.length; i++) {
            Random random = new Random();
            threads[i] = new Thread(() -> replace(megabytes / THREADS.length, random), THREADS[i]);
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return megabytes;
    }

    private static void replace(int megabytes, Random random) {
        for (int i = 0; i < megabytes * CHAINS_PER_MB; i++) {
            try {
                chains[random.nextInt(chains.length)] = newChain();
            } catch (OutOfMemoryError outrun) {
                return; // A concurrent collector may give up on an allocation although the live set fits.
            }
        }
    }

    private static Link newChain() {
        Link head = null;
        for (int i = 0; i < LINKS_PER_CHAIN; i++) {
            head = new Link(head);
        }
        return head;
    }
}
