package tminus.interop.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Consumer;
import org.apache.rocketmq.client.apis.consumer.ConsumeResult;
import org.apache.rocketmq.client.apis.consumer.MessageListener;
import org.apache.rocketmq.client.apis.message.MessageView;
import tminus.interop.Protocol;
import tminus.interop.Protocol.Delivery;

/** What a push consumer does with a message. */
public record Handler(String member, Consumer<Delivery> report) implements MessageListener {
    @Override
    public ConsumeResult consume(MessageView message) {
        Delivery delivery = describe(member, message);
        report.accept(delivery);
        try {
            Thread.sleep(number(message, Protocol.HOLD_MILLIS));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return ConsumeResult.FAILURE;
        }
        return delivery.retries() < number(message, Protocol.FAIL_UNTIL) ? ConsumeResult.FAILURE : ConsumeResult.SUCCESS;
    }

    private static int number(MessageView message, String property) {
        return Integer.parseInt(message.getProperties().getOrDefault(property, "0"));
    }

    static Delivery describe(String member, MessageView message) {
        return new Delivery(
                member, message.getTopic(), message.getMessageId().toString(), UTF_8.decode(message.getBody()).toString(),
                message.getTag().orElse(null), List.copyOf(message.getKeys()), message.getProperties(), 0,
                message.getDeliveryAttempt() - 1, ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()),
                message.getMessageGroup().orElse(null), message.getDeliveryTimestamp().orElse(0L));
    }
}
