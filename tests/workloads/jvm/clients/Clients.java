package workloads.clients;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/**
 * Loads H2 or ZooKeeper on loopback as hard as it can. The arguments are which, its port, and for how many
 * seconds. Prints the number of requests.
 */
public final class Clients {
    private static final int CONNECTIONS = 8;
    private static final int ROWS = 1000;
    private static final LongAdder requests = new LongAdder();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < CONNECTIONS; i++) {
            String own = "client" + i;
            new Thread(() -> {
                try {
                    if (args[0].equals("h2")) {
                        query(args[1], own);
                    } else {
                        coordinate(args[1], own);
                    }
                } catch (Exception e) {
                    e.printStackTrace();
                    System.exit(1);
                }
            }).start();
        }
        Thread.sleep(1000 * Long.parseLong(args[2]));
        System.out.println(requests.sum());
        Runtime.getRuntime().halt(0);
    }

    private static void query(String port, String table) throws Exception {
        Connection database = DriverManager.getConnection("jdbc:h2:tcp://127.0.0.1:" + port + "/mem:shop");
        database.createStatement().execute("create table " + table + " (id int primary key, sold int)");
        database.createStatement().execute("insert into " + table + " select x, 0 from system_range(0, " + ROWS + ")");
        PreparedStatement read = database.prepareStatement("select sold from " + table + " where id = ?");
        PreparedStatement write = database.prepareStatement("update " + table + " set sold = sold + 1 where id = ?");
        for (; ; requests.increment()) {
            PreparedStatement statement = ThreadLocalRandom.current().nextInt(4) == 0 ? write : read;
            statement.setInt(1, ThreadLocalRandom.current().nextInt(ROWS));
            statement.execute();
        }
    }

    private static void coordinate(String port, String name) throws Exception {
        ZooKeeper keeper = new ZooKeeper("127.0.0.1:" + port, 30_000, event -> {});
        byte[] data = new byte[200];
        String node = keeper.create("/" + name, data, ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.EPHEMERAL);
        for (; ; requests.increment()) {
            if (ThreadLocalRandom.current().nextInt(4) == 0) {
                keeper.setData(node, data, -1);
            } else {
                keeper.getData(node, false, null);
            }
        }
    }
}
