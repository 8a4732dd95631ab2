package workloads.locks;

import java.io.IOException;
import java.io.OutputStream;

/** A console that takes 5 ms to accept each write, once it has been told to be slow. */
final class SlowConsole extends OutputStream {
    volatile boolean slow;

    @Override
    public void write(int oneByte) throws IOException {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        try {
            if (slow) {
                Crew.holding(() -> Thread.sleep(5));
            }
        } catch (Exception e) {
            throw new IOException(e);
        }
    }
}
