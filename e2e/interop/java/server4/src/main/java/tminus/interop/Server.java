package tminus.interop;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.rocketmq.broker.BrokerStartup;
import org.apache.rocketmq.namesrv.NamesrvStartup;

/** Runs RocketMQ 4.9's name server in a single JVM with a broker for each "-c FILE" of the arguments. */
public final class Server {
    private Server() {}

    public static void main(String[] args) throws IOException {
        // This line does not start without these files.
        Path conf = Files.createDirectories(Path.of(System.getProperty("rocketmq.home.dir"), "conf"));
        Files.writeString(conf.resolve("logback_namesrv.xml"), "<configuration/>");
        Files.writeString(conf.resolve("logback_broker.xml"), "<configuration/>");

        NamesrvStartup.main0(new String[0]);
        for (int i = 0; i < args.length; i += 2) {
            BrokerStartup.main(Arrays.copyOfRange(args, i, i + 2));
        }

        // Standard input ends with the parent, however that dies, so the server is never left behind.
        System.in.transferTo(OutputStream.nullOutputStream());
        Runtime.getRuntime().halt(0);
    }
}
