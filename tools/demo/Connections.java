import java.util.concurrent.locks.LockSupport;

/** Idle threads with deep stacks, which make a thread dump slow. */
final class Connections {
    private static final int COUNT = 200;
    private static final int DEPTH = 150;

    static void open() {
        for (int i = 0; i < COUNT; i++) {
            Thread thread = new Thread(() -> awaitRequest(DEPTH), "connection-" + i);
            thread.setDaemon(true);
            thread.start();
        }
    }

    private static void awaitRequest(int depth) {
        if (depth > 0) {
            awaitRequest(depth - 1);
        }
        while (true) {
            LockSupport.park();
        }
    }
}
