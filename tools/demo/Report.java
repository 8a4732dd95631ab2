/** A long counted loop, which has no safepoint in it once it is compiled. */
final class Report {
    private static final int ROUNDS = 200_000_000;

    static volatile long result;

    static void warmUp() throws InterruptedException {
        for (int i = 0; i < 30_000; i++) {
            result = checksum(1_000);
        }
        Thread.sleep(500);
    }

    static Thread start() {
        Thread thread = new Thread(() -> result = checksum(ROUNDS), "report-builder");
        thread.start();
        return thread;
    }

    private static long checksum(int rounds) {
        long hash = 1;
        for (int i = 0; i < rounds; i++) {
            hash = (hash ^ (hash >>> 29)) * 0x9E3779B97F4A7C15L + i;
        }
        return hash;
    }
}
