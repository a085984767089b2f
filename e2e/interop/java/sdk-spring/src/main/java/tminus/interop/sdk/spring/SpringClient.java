package tminus.interop.sdk.spring;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.rocketmq.client.annotation.RocketMQMessageListener;
import org.apache.rocketmq.client.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.consumer.ConsumeResult;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.SendReceipt;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import org.apache.rocketmq.client.autoconfigure.RocketMQAutoConfiguration;
import org.apache.rocketmq.client.core.RocketMQClientTemplate;
import org.apache.rocketmq.client.core.RocketMQListener;
import org.apache.rocketmq.client.core.RocketMQTransactionChecker;
import org.apache.rocketmq.client.support.RocketMQHeaders;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;
import tminus.interop.Driver;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Mode;
import tminus.interop.Protocol.Outgoing;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Send;
import tminus.interop.Protocol.Style;
import tminus.interop.Protocol.Subscription;
import tminus.interop.sdk.Decisions;
import tminus.interop.sdk.Handler;
import tminus.interop.sdk.Simple;

/** Drives the v5 Spring Boot starter. Each topic's producer is an application, and so is each consumer. */
public record SpringClient(String endpoints, Map<String, RocketMQClientTemplate> templates) implements Driver.Client {
    /** Names the one auto-configuration that it needs, because dozens of these start, and trying them all is slow. */
    @ImportAutoConfiguration(RocketMQAutoConfiguration.class)
    static class Application {}

    @RocketMQTransactionListener
    static class Checker implements RocketMQTransactionChecker {
        @Override
        public TransactionResolution check(MessageView message) {
            return Decisions.check(message);
        }
    }

    @RocketMQMessageListener(consumerGroup = "${group}")
    static class Listener implements RocketMQListener {
        @Autowired
        private Handler handler;

        @Override
        public ConsumeResult consume(MessageView message) {
            return handler.consume(message);
        }
    }

    /** The one argument is the endpoint. */
    public static void main(String[] args) throws Exception {
        new Driver().serve(new SpringClient(args[0], new ConcurrentHashMap<>()));
    }

    @Override
    public List<Receipt> send(Send send) throws ClientException {
        var template = templates.computeIfAbsent(send.topic(), topic ->
                start(application("producer", topic).sources(Checker.class)));
        var receipts = new ArrayList<Receipt>();
        for (Outgoing outgoing : send.messages()) {
            String destination = outgoing.tag() == null ? send.topic() : send.topic() + ":" + outgoing.tag();
            Message<String> message = message(outgoing);
            SendReceipt receipt;
            if (send.mode() == Mode.TRANSACTIONAL) {
                var half = template.sendTransactionMessage(destination, message);
                receipt = half.getSendReceipt();
                Decisions.end(half.getTransaction(), outgoing);
            } else if (outgoing.orderKey() != null) {
                receipt = template.syncSendFifoMessage(destination, message, outgoing.orderKey());
            } else if (outgoing.atMillis() != 0) {
                var delay = Duration.ofMillis(outgoing.atMillis() - System.currentTimeMillis());
                receipt = template.syncSendDelayMessage(destination, message, delay);
            } else {
                receipt = template.syncSendNormalMessage(destination, message);
            }
            Objects.requireNonNull(receipt, "the send failed, and the starter says why only in its log");
            receipts.add(new Receipt(receipt.getMessageId().toString(), null, 0, null));
        }
        return receipts;
    }

    @Override
    public AutoCloseable subscribe(Subscription subscription, Consumer<Delivery> report) {
        if (subscription.style() == Style.SIMPLE) {
            return new Simple(start(application("simple-consumer", subscription.topic()).properties(
                    "rocketmq.simple-consumer.consumer-group=" + subscription.group(),
                    "rocketmq.simple-consumer.tag=" + Objects.requireNonNullElse(subscription.sql(), subscription.tags()),
                    "rocketmq.simple-consumer.filter-expression-type=" + (subscription.sql() != null ? "sql92" : "tag"),
                    "rocketmq.simple-consumer.await-duration=" + subscription.pollMillis() / 1000)).getSimpleConsumer());
        }
        var handler = new Handler(subscription.member(), report);
        return application("push-consumer", subscription.topic())
                .sources(Listener.class)
                .properties("group=" + subscription.group(), "rocketmq.push-consumer.tag=" + subscription.tags())
                .initializers(context -> context.getBeanFactory().registerSingleton("handler", handler))
                .run();
    }

    private SpringApplicationBuilder application(String role, String topic) {
        String prefix = "rocketmq." + role;
        return new SpringApplicationBuilder(Application.class).bannerMode(Banner.Mode.OFF).properties(
                "logging.level.root=ERROR",
                prefix + ".endpoints=" + endpoints,
                prefix + ".topic=" + topic,
                prefix + ".access-key=${DRIVER_ACCESS_KEY:}",
                prefix + ".secret-key=${DRIVER_SECRET_KEY:}");
    }

    private static RocketMQClientTemplate start(SpringApplicationBuilder application) {
        return application.run().getBean(RocketMQClientTemplate.class);
    }

    private static Message<String> message(Outgoing outgoing) {
        var message = MessageBuilder.withPayload(outgoing.body()).copyHeaders(outgoing.properties());
        if (outgoing.keys() != null) {
            // Each header also becomes a user's property, and none of those may be named KEYS.
            message.setHeader(RocketMQHeaders.PREFIX + RocketMQHeaders.KEYS, String.join(" ", outgoing.keys()));
        }
        return message.build();
    }
}
