package tminus.interop;

import java.util.concurrent.locks.Lock;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.common.message.MessageExt;

/** The client drops a heartbeat that falls due while another is under way. This makes it do so every time. */
final class LostHeartbeats {
    private LostHeartbeats() {}

    static void resubscribeIfAsked(DefaultMQPushConsumer consumer, MessageExt message) {
        String sql = message.getUserProperty(Protocol.RESUBSCRIBE);
        if (sql == null) {
            return;
        }
        try {
            // The lock is reentrant, so a thread other than this one must keep it.
            var keeper = new Thread(heartbeatLock(consumer)::lock);
            keeper.start();
            keeper.join();
            consumer.subscribe(message.getTopic(), MessageSelector.bySql(sql));
        } catch (ReflectiveOperationException | InterruptedException | MQClientException e) {
            throw new IllegalStateException("resubscribe failed", e);
        }
    }

    @SuppressWarnings("deprecation") // There is no other way in.
    private static Lock heartbeatLock(DefaultMQPushConsumer consumer) throws ReflectiveOperationException {
        var instance = consumer.getDefaultMQPushConsumerImpl().getmQClientFactory();
        var field = instance.getClass().getDeclaredField("lockHeartbeat");
        field.setAccessible(true);
        return (Lock) field.get(instance);
    }
}
