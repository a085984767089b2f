package tminus.interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.common.UtilAll;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.MessageExt;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Subscription;

/** The application's side of one consumer: its settings, and what it does with a message. */
public record Handler(Subscription subscription, Consumer<Delivery> report) {
    /** Beyond the end of any commit log in the tests. */
    private static final long NOWHERE = 1L << 50;

    /** Reports the message, and returns whether handling it succeeded. */
    public boolean handle(MessageExt message) {
        LockSupport.parkNanos((long) (Math.random() * TimeUnit.MILLISECONDS.toNanos(subscription.maxWorkMillis())));
        report.accept(describe(subscription.member(), message));
        if (subscription.breakSendBack()) {
            message.setCommitLogOffset(NOWHERE);
        }
        String failUntil = message.getUserProperty(Protocol.FAIL_UNTIL);
        return failUntil == null || message.getReconsumeTimes() >= Integer.parseInt(failUntil);
    }

    /** Applies the settings that every kind of push consumer shares. */
    public void configure(DefaultMQPushConsumer consumer) {
        consumer.setInstanceName(subscription.member());
        consumer.setMqClientApiTimeout(Producer.TIMEOUT_MILLIS);
        consumer.setConsumeFromWhere(fromWhere());
        consumer.setConsumeTimestamp(timestamp());
        // By default a consumer shuts down without waiting for its handlers.
        consumer.setAwaitTerminationMillisWhenShutdown(30_000);
        if (subscription.maxRetries() > 0) {
            consumer.setMaxReconsumeTimes(subscription.maxRetries());
        }
    }

    ConsumeFromWhere fromWhere() {
        return switch (subscription.start()) {
            case FIRST -> ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET;
            case LAST -> ConsumeFromWhere.CONSUME_FROM_LAST_OFFSET;
            case TIME -> ConsumeFromWhere.CONSUME_FROM_TIMESTAMP;
        };
    }

    String timestamp() {
        return UtilAll.timeMillisToHumanString3(subscription.startMillis());
    }

    static Delivery describe(String member, MessageExt message) {
        List<String> keys = message.getKeys() == null ? null : List.of(message.getKeys().split(" "));
        return new Delivery(
                member, message.getTopic(), message.getMsgId(), new String(message.getBody(), UTF_8), message.getTags(),
                keys, new HashMap<>(message.getProperties()), message.getQueueId(), message.getReconsumeTimes(),
                ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()), null, 0);
    }
}
