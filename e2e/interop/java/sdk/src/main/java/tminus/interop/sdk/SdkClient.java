package tminus.interop.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.StaticSessionCredentialsProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.FilterExpressionType;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import tminus.interop.Driver;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Mode;
import tminus.interop.Protocol.Outgoing;
import tminus.interop.Protocol.Recall;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Send;
import tminus.interop.Protocol.Style;
import tminus.interop.Protocol.Subscription;

/** Drives RocketMQ 5's Java SDK, with its default settings. */
public record SdkClient(ClientConfiguration configuration, Map<String, Producer> producers) implements Driver.Client {
    private static final ClientServiceProvider SDK = ClientServiceProvider.loadService();

    /** The one argument is the list of endpoints, separated by semicolons. */
    public static void main(String[] args) throws Exception {
        var driver = new Driver();
        var configuration = ClientConfiguration.newBuilder().setEndpoints(args[0]);
        String user = System.getenv("DRIVER_ACCESS_KEY");
        if (user != null) {
            configuration.setCredentialProvider(new StaticSessionCredentialsProvider(user, System.getenv("DRIVER_SECRET_KEY")));
        }
        driver.serve(new SdkClient(configuration.build(), new HashMap<>()));
    }

    @Override
    public List<Receipt> send(Send send) throws ClientException {
        var producer = producer(send.topic());
        var receipts = new ArrayList<Receipt>();
        for (Outgoing outgoing : send.messages()) {
            Message message = message(send.topic(), outgoing);
            SendReceipt receipt;
            if (send.mode() == Mode.TRANSACTIONAL) {
                var transaction = producer.beginTransaction();
                receipt = producer.send(message, transaction);
                Decisions.end(transaction, outgoing);
            } else {
                receipt = producer.send(message);
            }
            receipts.add(new Receipt(receipt.getMessageId().toString(), null, 0, receipt.getRecallHandle()));
        }
        return receipts;
    }

    @Override
    public void recall(Recall recall) throws ClientException {
        producer(recall.topic()).recallMessage(recall.topic(), recall.handle());
    }

    @Override
    public AutoCloseable subscribe(Subscription subscription, Consumer<Delivery> report) throws ClientException {
        var filters = Map.of(subscription.topic(), subscription.sql() != null
                ? new FilterExpression(subscription.sql(), FilterExpressionType.SQL92)
                : new FilterExpression(subscription.tags()));
        if (subscription.style() == Style.SIMPLE) {
            return new Simple(SDK.newSimpleConsumerBuilder()
                    .setClientConfiguration(configuration)
                    .setConsumerGroup(subscription.group())
                    .setSubscriptionExpressions(filters)
                    .setAwaitDuration(Duration.ofMillis(subscription.pollMillis()))
                    .build());
        }
        return SDK.newPushConsumerBuilder()
                .setClientConfiguration(configuration)
                .setConsumerGroup(subscription.group())
                .setSubscriptionExpressions(filters)
                .setMessageListener(new Handler(subscription.member(), report))
                .build();
    }

    /** Each topic has its own, because a producer is asked only about transactions of the topics that it started with. */
    private synchronized Producer producer(String topic) throws ClientException {
        if (!producers.containsKey(topic)) {
            producers.put(topic, SDK.newProducerBuilder()
                    .setClientConfiguration(configuration)
                    .setTopics(topic)
                    .setTransactionChecker(Decisions::check)
                    .build());
        }
        return producers.get(topic);
    }

    private static Message message(String topic, Outgoing outgoing) {
        var message = SDK.newMessageBuilder().setTopic(topic).setBody(outgoing.body().getBytes(UTF_8));
        if (outgoing.tag() != null) {
            message.setTag(outgoing.tag());
        }
        if (outgoing.keys() != null) {
            message.setKeys(outgoing.keys().toArray(String[]::new));
        }
        if (outgoing.properties() != null) {
            outgoing.properties().forEach(message::addProperty);
        }
        if (outgoing.orderKey() != null) {
            message.setMessageGroup(outgoing.orderKey());
        }
        if (outgoing.atMillis() != 0) {
            message.setDeliveryTimestamp(outgoing.atMillis());
        }
        return message.build();
    }
}
