package tminus.interop;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.apache.rocketmq.tools.command.MQAdminStartup;

/**
 * Runs mqadmin once for each line of standard input, which saves starting a JVM for each command. Tabs part the
 * arguments, and a NUL follows all that a command has printed.
 */
public final class Mqadmin {
    private Mqadmin() {}

    public static void main(String[] unused) throws IOException {
        System.setErr(System.out);
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = commands.readLine(); line != null; line = commands.readLine()) {
            MQAdminStartup.main(line.split("\t"));
            System.out.print('\0');
            System.out.flush();
        }
        System.exit(0);
    }
}
