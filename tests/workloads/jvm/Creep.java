package workloads;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * A light service with a cache that is slowly replaced, so that garbage reaches the old generation. Prints
 * "ready", and after a line of input also keeps for good as many kilobytes a second as its argument says.
 */
public final class Creep {
    private static final int TICKS_PER_SECOND = 10;
    private static final byte[][] cache = new byte[8 * 1024][];
    private static final List<byte[]> kept = new ArrayList<>();
    private static volatile byte[] garbage;

    public static void main(String[] args) throws IOException, InterruptedException {
        int leakedPerTick = Integer.parseInt(args[0]) / TICKS_PER_SECOND;
        System.out.println("ready");
        System.in.read();
        for (int next = 0; ; Thread.sleep(1000 / TICKS_PER_SECOND)) {
            for (int i = 0; i < 1000; i++) {
                garbage = new byte[1024];
            }
            for (int i = 0; i < 100; i++) {
                cache[next++ % cache.length] = new byte[1024];
            }
            for (int i = 0; i < leakedPerTick; i++) {
                kept.add(new byte[1024]);
            }
        }
    }
}
