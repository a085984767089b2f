package tminus.interop;

import java.beans.Expression;
import java.util.Map;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import tminus.interop.Protocol.NewTopic;
import tminus.interop.Protocol.Outgoing;
import tminus.interop.Protocol.Recall;

/** The methods that only the 5.x client has. They are called by name, so that the driver also builds against 4.9. */
final class Version5 {
    private Version5() {}

    static void setTimer(Message message, Outgoing outgoing) {
        if (outgoing.afterSeconds() != 0) {
            call(message, "setDelayTimeSec", outgoing.afterSeconds());
        } else if (outgoing.afterMillis() != 0) {
            call(message, "setDelayTimeMs", outgoing.afterMillis());
        } else if (outgoing.atMillis() != 0) {
            call(message, "setDeliverTimeMs", outgoing.atMillis());
        }
    }

    /** Returns null if the message is not a timer, or the client is too old to know. */
    static String recallHandle(SendResult result) {
        try {
            return (String) call(result, "getRecallHandle");
        } catch (UnsupportedOperationException e) {
            return null;
        }
    }

    static void recall(DefaultMQProducer producer, Recall recall) {
        call(producer, "recallMessage", recall.topic(), recall.handle());
    }

    /** Without this a consumer divides the queues by itself, and never learns that its group is set to POP. */
    static void askForAssignments(DefaultMQPushConsumer consumer) {
        call(consumer, "setClientRebalance", false);
    }

    /** The method has gained a parameter for the topic's attributes. */
    static void createTopic(DefaultMQProducer producer, NewTopic topic) {
        try {
            call(producer, "createTopic", topic.key(), topic.topic(), topic.queues(), Map.of());
        } catch (UnsupportedOperationException e) {
            call(producer, "createTopic", topic.key(), topic.topic(), topic.queues());
        }
    }

    private static Object call(Object target, String method, Object... arguments) {
        try {
            return new Expression(target, method, arguments).getValue();
        } catch (NoSuchMethodException e) {
            throw new UnsupportedOperationException(method, e);
        } catch (Exception e) {
            throw new IllegalStateException(method + " failed", e);
        }
    }
}
