import java.io.OutputStream;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Handler;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;

/** Request threads that share one handler, whose console is slow. */
final class AccessLog {
    private static final int THREADS = 4;
    private static final int REQUESTS_EACH = 100;
    private static final long WRITE_NANOS = 5_000_000;

    private static final Logger log = Logger.getLogger("access");

    private static final class SlowConsole extends OutputStream {
        @Override
        public void write(int character) {
            if (character == '\n') {
                LockSupport.parkNanos(WRITE_NANOS / 2); // A record is two lines.
            }
        }
    }

    static void logFromManyThreads() throws InterruptedException {
        Handler handler = new StreamHandler(new SlowConsole(), new SimpleFormatter());
        log.setUseParentHandlers(false);
        log.addHandler(handler);

        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) {
            threads[i] = new Thread(() -> serve(handler), "http-worker-" + i);
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static void serve(Handler handler) {
        for (int i = 0; i < REQUESTS_EACH; i++) {
            log.info("GET /orders");
            handler.flush();
            LockSupport.parkNanos(WRITE_NANOS / 5);
        }
    }
}
