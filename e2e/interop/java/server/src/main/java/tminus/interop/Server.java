package tminus.interop;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.rocketmq.broker.BrokerStartup;
import org.apache.rocketmq.namesrv.NamesrvStartup;
import org.apache.rocketmq.proxy.ProxyStartup;

/**
 * Runs RocketMQ's name server and one broker in a single JVM. The arguments are the broker's or, with -Dproxy=true,
 * those of a proxy in local mode, which has the broker inside it.
 */
public final class Server {
    private Server() {}

    public static void main(String[] args) throws IOException {
        NamesrvStartup.main0(new String[0]);
        if (Boolean.getBoolean("proxy")) {
            ProxyStartup.main(args);
        } else {
            BrokerStartup.main(args);
        }

        // Standard input ends with the parent, however that dies, so the server is never left behind.
        System.in.transferTo(OutputStream.nullOutputStream());
        Runtime.getRuntime().halt(0);
    }
}
