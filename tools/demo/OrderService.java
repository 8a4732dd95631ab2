import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;

/**
 * A service that has a bad few seconds. Between its ordinary young collections, it is stopped by a thread
 * dump, by a thread that will not reach a safepoint, and by a GC log that nobody reads. Then its threads
 * queue to log. Its argument is the pipe that the GC log goes to.
 */
public final class OrderService {
    private static final int ORDERS_PER_BATCH = 2_000;
    private static final int OPEN_ORDERS = 200_000;
    private static final int ONE_STAYS_OPEN_IN = 3;

    private static final Map<Integer, byte[]> openOrders = new HashMap<>();
    private static int ordersTaken;
    static volatile byte[] lastOrder;

    public static void main(String[] args) throws IOException, InterruptedException {
        Report.warmUp();
        Connections.open();
        takeOrdersUntilCollection();
        ManagementFactory.getThreadMXBean().dumpAllThreads(false, false);

        Thread report = Report.start();
        Thread.sleep(50);
        System.gc();
        report.join();

        Process outage = blockPipe(args[0]);
        takeOrdersUntilCollection();
        outage.waitFor();

        AccessLog.logFromManyThreads();
    }

    /** Fills the pipe, and empties it after a while, as a log shipper that restarts would. */
    private static Process blockPipe(String pipe) throws IOException {
        String script = "timeout 2 cat /dev/zero > \"$0\"; dd if=\"$0\" of=/dev/null bs=1M count=1";
        return new ProcessBuilder("sh", "-c", script, pipe).start();
    }

    private static void takeOrdersUntilCollection() throws InterruptedException {
        for (long before = collections(); collections() == before; Thread.sleep(8)) {
            for (int i = 0; i < ORDERS_PER_BATCH; i++) {
                lastOrder = new byte[512];
                if (++ordersTaken % ONE_STAYS_OPEN_IN == 0) {
                    openOrders.put(ordersTaken % OPEN_ORDERS, lastOrder);
                }
            }
        }
    }

    private static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().get(0).getCollectionCount();
    }
}
