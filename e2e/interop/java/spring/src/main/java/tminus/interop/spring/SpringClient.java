package tminus.interop.spring;

import static tminus.interop.Producer.TIMEOUT_MILLIS;
import static tminus.interop.Producer.receipts;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.rocketmq.spring.autoconfigure.RocketMQAutoConfiguration;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.apache.rocketmq.spring.support.RocketMQHeaders;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;
import tminus.interop.Driver;
import tminus.interop.Handler;
import tminus.interop.Producer;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Lookup;
import tminus.interop.Protocol.Mode;
import tminus.interop.Protocol.Outgoing;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Send;
import tminus.interop.Protocol.Subscription;

/** Drives the Spring Boot starter: one application sends with RocketMQTemplate, and each consumer is another. */
public record SpringClient(String nameServers, RocketMQTemplate template) implements Driver.Client {
    @EnableAutoConfiguration
    static class Sender {}

    /** Names the one auto-configuration that it needs, because dozens of these start, and trying them all is slow. */
    @ImportAutoConfiguration(RocketMQAutoConfiguration.class)
    static class Receiver {}

    /** The one argument is the list of name servers, separated by semicolons. */
    public static void main(String[] args) throws Exception {
        var driver = new Driver();
        var sender = application(Sender.class, args[0])
                .properties(
                        "rocketmq.producer.group=interop",
                        "rocketmq.producer.send-message-timeout=" + TIMEOUT_MILLIS,
                        "rocketmq.producer.retry-times-when-send-failed=0",
                        "rocketmq.producer.retry-times-when-send-async-failed=0")
                .run();
        var template = sender.getBean(RocketMQTemplate.class);
        template.getProducer().setMqClientApiTimeout(TIMEOUT_MILLIS);
        driver.serve(new SpringClient(args[0], template));
    }

    private static SpringApplicationBuilder application(Class<?> configuration, String nameServers) {
        return new SpringApplicationBuilder(configuration)
                .bannerMode(Banner.Mode.OFF)
                .properties("rocketmq.name-server=" + nameServers, "logging.level.root=ERROR");
    }

    @Override
    public List<Receipt> send(Send send) throws Exception {
        if (send.mode() == Mode.BATCH) {
            var messages = send.messages().stream().map(SpringClient::message).toList();
            return receipts(template.syncSend(destination(send, send.messages().get(0)), messages));
        }
        var receipts = new ArrayList<Receipt>();
        for (Outgoing outgoing : send.messages()) {
            String destination = destination(send, outgoing);
            Message<String> message = message(outgoing);
            int level = outgoing.delayLevel();
            switch (send.mode()) {
                case ONE_WAY -> template.sendOneWay(destination, message);
                case ASYNC -> {
                    var pending = new Producer.Pending();
                    template.asyncSend(destination, message, pending, TIMEOUT_MILLIS, level);
                    receipts.addAll(receipts(pending.get()));
                }
                default -> receipts.addAll(receipts(outgoing.orderKey() == null
                        ? template.syncSend(destination, message, TIMEOUT_MILLIS, level)
                        : template.syncSendOrderly(destination, message, outgoing.orderKey(), TIMEOUT_MILLIS, level)));
            }
        }
        return receipts;
    }

    @Override
    public List<Delivery> lookup(Lookup lookup) throws Exception {
        return new Producer(template.getProducer()).lookup(lookup);
    }

    @Override
    public AutoCloseable subscribe(Subscription subscription, Consumer<Delivery> report) {
        return application(Receiver.class, nameServers)
                .sources(Listener.of(subscription))
                .properties(
                        "group=" + subscription.group(),
                        "topic=" + subscription.topic(),
                        "filter=" + Objects.requireNonNullElse(subscription.sql(), subscription.tags()))
                .initializers(context -> context.getBeanFactory().registerSingleton("handler", new Handler(subscription, report)))
                .run();
    }

    private static String destination(Send send, Outgoing outgoing) {
        return outgoing.tag() == null ? send.topic() : send.topic() + ":" + outgoing.tag();
    }

    private static Message<String> message(Outgoing outgoing) {
        var message = MessageBuilder.withPayload(outgoing.body()).copyHeaders(outgoing.properties());
        if (outgoing.keys() != null) {
            message.setHeader(RocketMQHeaders.KEYS, String.join(" ", outgoing.keys()));
        }
        return message.build();
    }
}
