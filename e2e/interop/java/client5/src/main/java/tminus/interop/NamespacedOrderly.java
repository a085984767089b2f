package tminus.interop;

import java.io.OutputStream;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;

/** An orderly consumer in a namespace, which fails on every message and retries it once. */
public final class NamespacedOrderly {
    private NamespacedOrderly() {}

    /** The arguments are the name servers, the namespace, the group and the topic. It runs until its input ends. */
    @SuppressWarnings("deprecation") // 5.x still has the namespace that is part of each name
    public static void main(String[] args) throws Exception {
        System.setOut(System.err); // the client logs to standard output, which a driver keeps for its events
        var consumer = new DefaultMQPushConsumer(args[1], args[2], new Hook(), new AllocateMessageQueueAveragely());
        consumer.setNamesrvAddr(args[0]);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setMaxReconsumeTimes(1);
        consumer.setSuspendCurrentQueueTimeMillis(10);
        consumer.subscribe(args[3], "*");
        consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT);
        consumer.start();
        System.in.transferTo(OutputStream.nullOutputStream());
        System.exit(0);
    }
}
