package workloads.servers;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.AbstractHandler;

/**
 * Jetty or Tomcat with its stock settings, on loopback. The arguments are which, and a directory. It is
 * healthy, but for the paths in Faults.
 * Prints "ready", and then answers each line of input with "done" and its port, after a safepoint.
 */
public final class WebServer {
    public static void main(String[] args) throws Exception {
        Faults.Database.open();
        int port = args[0].equals("jetty") ? startJetty() : startTomcat(args[1]);
        System.out.println("ready");
        for (BufferedReader input = new BufferedReader(new InputStreamReader(System.in)); input.readLine() != null; ) {
            ManagementFactory.getThreadMXBean().findMonitorDeadlockedThreads();
            System.out.println("done " + port);
        }
        System.exit(0);
    }

    private static String page(String path) throws IOException {
        try {
            Faults.commit(path);
        } catch (Exception e) {
            throw new IOException(e);
        }
        StringBuilder rows = new StringBuilder();
        for (int i = 0; i < 100; i++) {
            rows.append("order ").append(i).append('\n');
        }
        return rows.toString();
    }

    private static int startJetty() throws Exception {
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        server.setHandler(new AbstractHandler() {
            @Override
            public void handle(String path, Request base, javax.servlet.http.HttpServletRequest request,
                    javax.servlet.http.HttpServletResponse response) throws IOException {
                base.setHandled(true);
                response.getWriter().print(page(path));
            }
        });
        server.start();
        return ((ServerConnector) server.getConnectors()[0]).getLocalPort();
    }

    private static int startTomcat(String directory) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(directory);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "orders", new HttpServlet() {
            @Override
            protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
                response.getWriter().print(page(request.getRequestURI()));
            }
        });
        context.addServletMappingDecoded("/", "orders");
        tomcat.start();
        return tomcat.getConnector().getLocalPort();
    }
}
