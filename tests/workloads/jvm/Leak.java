package workloads;

import java.io.IOException;
import java.util.LinkedList;

/** Prints "ready", and after a line of input keeps a little of all that it allocates, until it runs out. */
public final class Leak {
    private static final LinkedList<byte[]> kept = new LinkedList<>();
    private static volatile byte[] garbage;

    public static void main(String[] args) throws IOException {
        System.out.println("ready");
        System.in.read();
        for (;;) {
            kept.add(new byte[100]);
            for (int i = 0; i < 20; i++) {
                garbage = new byte[200];
            }
        }
    }
}
