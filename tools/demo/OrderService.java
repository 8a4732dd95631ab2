import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;

/**
 * A service that pauses in the usual ways: young collections while it takes orders, a thread dump
 * for its monitoring, and a full collection because a library called System.gc().
 */
public final class OrderService {
    private static final int BATCHES = 400;
    private static final int ORDERS_PER_BATCH = 2_000;
    private static final int OPEN_ORDERS = 200_000;
    private static final int ONE_STAYS_OPEN_IN = 4;

    private static final Map<Integer, byte[]> openOrders = new HashMap<>();
    private static int ordersTaken;
    static volatile byte[] lastOrder;

    public static void main(String[] args) throws InterruptedException {
        for (int batch = 0; batch < BATCHES; batch++) {
            takeOrders();
            if (batch == BATCHES / 3) {
                ManagementFactory.getThreadMXBean().dumpAllThreads(true, true);
            }
            if (batch == 2 * BATCHES / 3) {
                System.gc();
            }
            Thread.sleep(8);
        }
    }

    private static void takeOrders() {
        for (int i = 0; i < ORDERS_PER_BATCH; i++) {
            lastOrder = new byte[512];
            if (++ordersTaken % ONE_STAYS_OPEN_IN == 0) {
                openOrders.put(ordersTaken % OPEN_ORDERS, lastOrder);
            }
        }
    }
}
