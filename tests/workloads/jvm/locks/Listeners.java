package workloads.locks;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;

/** Three threads take turns at a call that never returns, so two of them wait for the third's lock. */
final class Listeners {
    static long start(String what) throws Exception {
        Crew.Task call = callFor(what);
        for (int i = 0; i < 3; i++) {
            Rivals.start(what + "-" + i, call);
        }
        return 3;
    }

    private static Crew.Task callFor(String what) throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        ServerSocket server = new ServerSocket(0, 1, loopback);
        switch (what) {
        case "channel":
            return ServerSocketChannel.open().bind(new InetSocketAddress(loopback, 0))::accept;
        case "socket":
            server.setSoTimeout(Integer.MAX_VALUE); // Then it waits in poll, as a client does.
            return () -> acceptInTurn(server);
        case "selector":
            return Selector.open()::select;
        case "database":
            Socket connection = new Socket(loopback, server.getLocalPort());
            connection.setSoTimeout(Integer.MAX_VALUE);
            return () -> query(connection, server);
        default:
            throw new IllegalArgumentException(what);
        }
    }

    private static synchronized void acceptInTurn(ServerSocket server) throws Exception {
        server.accept();
    }

    private static void query(Socket connection, ServerSocket server) throws Exception {
        synchronized (server) {
            connection.getInputStream().read();
        }
    }
}
