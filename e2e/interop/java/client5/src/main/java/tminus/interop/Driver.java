package tminus.interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import tminus.interop.Protocol.Command;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Event;
import tminus.interop.Protocol.Lease;
import tminus.interop.Protocol.Lookup;
import tminus.interop.Protocol.NewTopic;
import tminus.interop.Protocol.Pull;
import tminus.interop.Protocol.Recall;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Receive;
import tminus.interop.Protocol.Send;
import tminus.interop.Protocol.Subscription;

/** Carries out a test's commands with some client library. It judges nothing: every check is in the Go tests. */
public final class Driver {
    /** What a client library must do to be tested. */
    public interface Client {
        List<Receipt> send(Send send) throws Exception;

        /** Starts a consumer that calls report for each message, before it acknowledges the message. */
        AutoCloseable subscribe(Subscription subscription, Consumer<Delivery> report) throws Exception;

        default List<Delivery> lookup(Lookup lookup) throws Exception {
            throw new UnsupportedOperationException("lookup");
        }

        default void recall(Recall recall) throws Exception {
            throw new UnsupportedOperationException("recall");
        }

        default List<Delivery> pull(Pull pull) throws Exception {
            throw new UnsupportedOperationException("pull");
        }

        default void create(NewTopic topic) throws Exception {
            throw new UnsupportedOperationException("create");
        }
    }

    /** What {@link Client#subscribe} returns for the style SIMPLE. */
    public interface SimpleMember extends AutoCloseable {
        List<Delivery> receive(Receive receive) throws Exception;

        void ack(Lease lease) throws Exception;

        void change(Lease lease) throws Exception;
    }

    private final Gson gson = new Gson();
    private final PrintStream events = new PrintStream(System.out, true, UTF_8);
    private final Map<String, AutoCloseable> members = new ConcurrentHashMap<>();
    private final Set<String> routedTopics = ConcurrentHashMap.newKeySet();

    /** Claims standard output for events. Make the driver first, since some libraries print there as they load. */
    public Driver() {
        System.setOut(System.err);
    }

    /** Runs each command on a thread of its own, and ends the process when standard input ends. */
    public void serve(Client client) throws IOException {
        var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        commands.lines()
                .map(line -> gson.fromJson(line, Command.class))
                .forEach(command -> new Thread(() -> emit(run(client, command))).start());
        Runtime.getRuntime().halt(0);
    }

    private Event run(Client client, Command command) {
        try {
            List<Receipt> receipts = null;
            List<Delivery> found = null;
            if (command.send() != null) {
                receipts = send(client, command.send());
            } else if (command.lookup() != null) {
                found = client.lookup(command.lookup());
            } else if (command.recall() != null) {
                client.recall(command.recall());
            } else if (command.pull() != null) {
                found = client.pull(command.pull());
            } else if (command.create() != null) {
                client.create(command.create());
            } else if (command.receive() != null) {
                found = simple(command.receive().member()).receive(command.receive());
            } else if (command.ack() != null) {
                simple(command.ack().member()).ack(command.ack());
            } else if (command.change() != null) {
                simple(command.change().member()).change(command.change());
            } else if (command.subscribe() != null) {
                subscribe(client, command.subscribe());
            } else {
                members.remove(command.stop()).close();
            }
            return new Event(command.id(), null, receipts, found, null);
        } catch (Exception | LinkageError e) {
            return new Event(command.id(), describe(e), null, null, null);
        }
    }

    /**
     * First sends to a topic take turns. A producer fetches one route at a time, and one that has waited 3 s for its
     * turn takes the topic for a new one and guesses its queues.
     */
    private List<Receipt> send(Client client, Send send) throws Exception {
        if (routedTopics.contains(send.topic())) {
            return client.send(send);
        }
        synchronized (routedTopics) {
            List<Receipt> receipts = client.send(send);
            routedTopics.add(send.topic());
            return receipts;
        }
    }

    /** One at a time: dozens of starts at once starve each other, and Spring Boot sets up the JVM's logging at each. */
    private synchronized void subscribe(Client client, Subscription subscription) throws Exception {
        members.put(subscription.member(), client.subscribe(subscription, this::report));
    }

    private SimpleMember simple(String member) {
        return (SimpleMember) members.get(member);
    }

    private void report(Delivery delivery) {
        emit(new Event(0, null, null, null, delivery));
    }

    private void emit(Event event) {
        events.println(gson.toJson(event));
    }

    private static String describe(Throwable e) {
        return e.getCause() == null ? e.toString() : e + ": " + describe(e.getCause());
    }
}
