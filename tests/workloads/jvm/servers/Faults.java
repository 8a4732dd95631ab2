package workloads.servers;

import com.zaxxer.hikari.HikariDataSource;
import java.io.FileNotFoundException;
import java.io.PrintStream;
import java.sql.Connection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadLocalRandom;

/** What a request does wrong, by its path. Any other path does nothing. */
final class Faults {
    private static final Map<Long, byte[]> sessions = new ConcurrentHashMap<>();
    private static final Object prices = new Object();
    private static final Account[] accounts = {new Account(), new Account()};
    private static final Phaser bothHoldOne = new Phaser(2);
    static volatile byte[] export;

    static void commit(String path) throws Exception {
        switch (path) {
        case "/leak":
            keepSession();
            break;
        case "/huge":
            bufferExport();
            break;
        case "/gc":
            tidyUp();
            break;
        case "/sync":
            loadPrice();
            break;
        case "/pool":
            query();
            break;
        case "/transfer":
            transfer(ThreadLocalRandom.current().nextInt(2));
            break;
        case "/out":
            printAudit();
            break;
        default:
            break;
        }
    }

    private static void keepSession() {
        for (int i = 0; i < 50; i++) {
            sessions.put(ThreadLocalRandom.current().nextLong(), new byte[200]);
        }
    }

    private static void bufferExport() {
        export = new byte[3 << 20];
    }

    private static void tidyUp() {
        System.gc();
    }

    private static void loadPrice() throws InterruptedException {
        synchronized (prices) {
            Thread.sleep(5);
        }
    }

    private static void query() throws Exception {
        try (Connection connection = Database.pool.getConnection()) {
            connection.createStatement().execute("select 1");
            Thread.sleep(200);
        }
    }

    private static void transfer(int from) {
        synchronized (accounts[from]) {
            bothHoldOne.arriveAndAwaitAdvance();
            synchronized (accounts[1 - from]) {
                accounts[1 - from].balance += accounts[from].balance;
            }
        }
    }

    private static void printAudit() {
        Audit.file.println("order shown");
    }

    private static final class Account {
        long balance;
    }

    private static final class Audit {
        static final PrintStream file = open();

        private static PrintStream open() {
            try {
                return new PrintStream(System.getProperty("audit"));
            } catch (FileNotFoundException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    /** Opened before the first request, as a real server's is. */
    static final class Database {
        static final HikariDataSource pool = new HikariDataSource();

        static void open() throws Exception {
            pool.setDriverClassName("org.h2.Driver");
            pool.setJdbcUrl("jdbc:h2:mem:shop");
            pool.setMaximumPoolSize(2);
            query();
        }
    }
}
