package tminus.interop.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.message.MessageId;
import org.apache.rocketmq.client.apis.producer.Producer;

/**
 * The load of "compare sdk". Each line of standard input is a number of milliseconds: it sends for that long, receives
 * and acknowledges all that it sent, and prints both rates. The process stays, so that its JVM stays warm.
 */
public final class Benchmark {
    private static final int SENDERS = 64, RECEIVERS = 8, BATCH = 32, BODY_BYTES = 256;
    private static final Duration POLL = Duration.ofSeconds(5), LEASE = Duration.ofSeconds(30), STALL = Duration.ofMinutes(2);

    private record Rates(double sendsPerSecond, double acksPerSecond) {}

    private final Producer producer;
    private final SimpleConsumer consumer;
    private final Message message;
    private final Set<MessageId> unacknowledged = ConcurrentHashMap.newKeySet();

    private Benchmark(String endpoints, String topic, String group) throws ClientException {
        var sdk = ClientServiceProvider.loadService();
        // The default of 3 s is too short for a broker whose JVM is still cold.
        var configuration = ClientConfiguration.newBuilder().setEndpoints(endpoints).setRequestTimeout(Duration.ofSeconds(20)).build();
        producer = sdk.newProducerBuilder().setClientConfiguration(configuration).setTopics(topic).build();
        consumer = sdk.newSimpleConsumerBuilder()
                .setClientConfiguration(configuration)
                .setConsumerGroup(group)
                .setSubscriptionExpressions(Map.of(topic, FilterExpression.SUB_ALL))
                .setAwaitDuration(POLL)
                .build();
        message = sdk.newMessageBuilder().setTopic(topic).setBody(new byte[BODY_BYTES]).build();
        consumer.receive(BATCH, LEASE); // A new group starts at the end, so it has to start before the first send.
    }

    /** The arguments are the endpoints, the topic and the group. */
    public static void main(String[] args) {
        var results = System.out;
        System.setOut(System.err);
        try {
            var benchmark = new Benchmark(args[0], args[1], args[2]);
            var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String line = commands.readLine(); line != null; line = commands.readLine()) {
                double sends = benchmark.send(Duration.ofMillis(Long.parseLong(line)));
                results.println(new Gson().toJson(new Rates(sends, benchmark.drain())));
            }
        } catch (Exception e) {
            e.printStackTrace();
        }
        Runtime.getRuntime().halt(0); // the SDK's threads would keep the JVM alive
    }

    private double send(Duration duration) throws Exception {
        long start = System.nanoTime();
        inParallel(SENDERS, () -> {
            while (System.nanoTime() - start < duration.toNanos()) {
                unacknowledged.add(producer.send(message).getMessageId());
            }
            return null;
        });
        return unacknowledged.size() * 1e9 / (System.nanoTime() - start);
    }

    /** The time ends with the last acknowledgement, and not with the empty polls after it. */
    private double drain() throws Exception {
        int count = unacknowledged.size();
        long start = System.nanoTime();
        var lastAck = new AtomicLong(start);
        inParallel(RECEIVERS, () -> {
            while (!unacknowledged.isEmpty()) {
                if (System.nanoTime() - lastAck.get() > STALL.toNanos()) {
                    throw new TimeoutException(unacknowledged.size() + " of " + count + " messages never came");
                }
                var acks = consumer.receive(BATCH, LEASE).stream().map(received -> consumer.ackAsync(received).thenRun(() -> {
                    if (unacknowledged.remove(received.getMessageId())) {
                        lastAck.accumulateAndGet(System.nanoTime(), Math::max);
                    }
                }));
                CompletableFuture.allOf(acks.toArray(CompletableFuture[]::new)).get();
            }
            return null;
        });
        return count * 1e9 / (lastAck.get() - start);
    }

    private static void inParallel(int threads, Callable<Void> work) throws Exception {
        var pool = Executors.newFixedThreadPool(threads);
        try {
            for (var result : pool.invokeAll(Collections.nCopies(threads, work))) {
                result.get();
            }
        } finally {
            pool.shutdown();
        }
    }
}
