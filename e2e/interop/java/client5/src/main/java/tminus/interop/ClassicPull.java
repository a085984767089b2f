package tminus.interop;

import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.exception.MQClientException;
import tminus.interop.Protocol.Subscription;

/** The usual loop around the classic pull consumer: ask for the offset, pull from it, and store the next. */
@SuppressWarnings("deprecation")
record ClassicPull(DefaultMQPullConsumer consumer, Subscription subscription, Handler handler) {
    private static final long PAUSE_MILLIS = 100;

    static AutoCloseable start(String nameServers, Subscription subscription, Handler handler) throws MQClientException {
        var consumer = new DefaultMQPullConsumer(subscription.group(), new Hook());
        consumer.setNamesrvAddr(nameServers);
        consumer.setInstanceName(subscription.member());
        consumer.start();

        var poller = Executors.newSingleThreadScheduledExecutor();
        poller.scheduleWithFixedDelay(new ClassicPull(consumer, subscription, handler)::poll, 0, PAUSE_MILLIS, TimeUnit.MILLISECONDS);
        return () -> {
            poller.shutdown();
            poller.awaitTermination(1, TimeUnit.MINUTES);
            consumer.shutdown();
        };
    }

    private void poll() {
        try {
            for (var queue : consumer.fetchSubscribeMessageQueues(subscription.topic())) {
                var result = consumer.pull(queue, subscription.tags(), consumer.fetchConsumeOffset(queue, false), 32);
                if (result.getMsgFoundList() != null) {
                    result.getMsgFoundList().forEach(handler::handle);
                }
                consumer.updateConsumeOffset(queue, result.getNextBeginOffset());
            }
        } catch (Exception e) {
            System.err.println(subscription.group() + " could not pull: " + e);
        }
    }
}
