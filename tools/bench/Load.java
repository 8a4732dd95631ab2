import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes requests at a fixed rate, whether or not the last was answered in time. The arguments are the rate
 * a second, and a JDBC URL; without one, each request allocates in this process. Prints "ready", then answers
 * "run MS" with "done" and the 99th percentile, in nanoseconds from when each request was due.
 * With -Dpool=true, one thread hands the requests to a pool that waits without a timeout, and times only that.
 */
public final class Load {
    private static final int CLIENTS = 8;
    private static final int CUSTOMERS = 2000;
    private static final int ORDERS = 100_000;
    private static final int SESSIONS = 60;

    interface Client {
        void request(SplittableRandom random) throws SQLException;
    }

    public static void main(String[] arguments) throws Exception {
        long gapNs = CLIENTS * 1_000_000_000L / Integer.parseInt(arguments[0]);
        List<Client> clients = new ArrayList<>();
        for (int i = 0; i < CLIENTS; i++) {
            clients.add(arguments.length > 1 ? shopper(arguments[1], i == 0) : allocator());
        }
        ExecutorService pool = Executors.newFixedThreadPool(CLIENTS);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            int count = (int) (Long.parseLong(line.split(" ")[1]) * 1_000_000 / gapNs);
            long[] latencies = new long[CLIENTS * count];
            List<Callable<Void>> runs = new ArrayList<>();
            long began = System.nanoTime() + gapNs;
            for (int i = 0; i < CLIENTS && !Boolean.getBoolean("pool"); i++) {
                int index = i;
                runs.add(() -> pace(clients.get(index), began + index * gapNs / CLIENTS, gapNs, latencies,
                                    index * count, count));
            }
            if (runs.isEmpty()) {
                SplittableRandom random = new SplittableRandom();
                runs.add(() -> pace(ignored -> handOver(pool, clients.get(0), random.split()), began,
                                    gapNs / CLIENTS, latencies, 0, latencies.length));
            }
            for (Future<Void> run : pool.invokeAll(runs)) {
                run.get();
            }
            Arrays.sort(latencies);
            System.out.println("done " + latencies[latencies.length * 99 / 100]);
        }
        pool.shutdown();
    }

    private static void handOver(ExecutorService pool, Client client, SplittableRandom random) {
        pool.submit(() -> {
            client.request(random);
            return null;
        });
    }

    private static Void pace(Client client, long dueNs, long gapNs, long[] latencies, int first, int count)
            throws SQLException {
        SplittableRandom random = new SplittableRandom(dueNs);
        for (int i = first; i < first + count; i++, dueNs += gapNs) {
            while (System.nanoTime() < dueNs) {
                LockSupport.parkNanos(dueNs - System.nanoTime());
            }
            client.request(random);
            latencies[i] = System.nanoTime() - dueNs;
        }
        return null;
    }

    /** Reads a customer's orders, and changes one. */
    private static Client shopper(String url, boolean createsTable) throws SQLException {
        Connection connection = DriverManager.getConnection(url);
        if (createsTable) {
            try (Statement statement = connection.createStatement()) {
                statement.execute("create table orders(id int primary key, customer int, cents int, note varchar)"
                        + " as select x, mod(x, " + CUSTOMERS + "), x, 'order ' || x from system_range(1, " + ORDERS + ")");
                statement.execute("create index on orders(customer)");
            }
        }
        PreparedStatement read =
                connection.prepareStatement("select * from orders where customer = ? order by cents desc limit 20");
        PreparedStatement change = connection.prepareStatement("update orders set cents = cents + 1 where id = ?");
        return random -> {
            read.setInt(1, random.nextInt(CUSTOMERS));
            try (ResultSet rows = read.executeQuery()) {
                rows.next();
                change.setInt(1, rows.getInt("id"));
            }
            change.executeUpdate();
        };
    }

    /** Builds a document of about 300 KB, and keeps one in ten for a while. */
    private static Client allocator() {
        Object[] sessions = new Object[SESSIONS];
        return random -> {
            Map<String, long[]> document = new HashMap<>();
            for (int field = 0; field < 1000; field++) {
                document.put("field" + random.nextInt(), new long[25]);
            }
            sessions[random.nextInt(10) == 0 ? random.nextInt(SESSIONS) : 0] = document;
        };
    }
}
