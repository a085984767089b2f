package tminus.interop;

import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Lookup;
import tminus.interop.Protocol.Mode;
import tminus.interop.Protocol.NewTopic;
import tminus.interop.Protocol.Pull;
import tminus.interop.Protocol.Recall;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Send;
import tminus.interop.Protocol.Style;
import tminus.interop.Protocol.Subscription;

/** Drives the plain Java client. The same source builds against 4.9 and 5.x. */
public record StockClient(String nameServers, Producer producer, Transactions transactions) implements Driver.Client {
    private static final long POLL_MILLIS = 100;

    /** The one argument is the list of name servers, separated by semicolons. */
    public static void main(String[] args) throws Exception {
        var driver = new Driver();
        var producer = new DefaultMQProducer("interop", new Hook());
        producer.setNamesrvAddr(args[0]);
        producer.setSendMsgTimeout(Producer.TIMEOUT_MILLIS);
        producer.setMqClientApiTimeout(Producer.TIMEOUT_MILLIS);
        if (System.getenv("DRIVER_RESENDS") == null) {
            producer.setRetryTimesWhenSendFailed(0);
            producer.setRetryTimesWhenSendAsyncFailed(0);
        }
        producer.start();
        driver.serve(new StockClient(args[0], new Producer(producer), new Transactions(args[0])));
    }

    @Override
    public List<Receipt> send(Send send) throws Exception {
        return send.mode() == Mode.TRANSACTIONAL ? transactions.send(send) : producer.send(send);
    }

    @Override
    public void recall(Recall recall) {
        Version5.recall(producer.producer(), recall);
    }

    @Override
    @SuppressWarnings("deprecation") // Applications use the classic pull consumer all the same.
    public List<Delivery> pull(Pull pull) throws Exception {
        var consumer = new DefaultMQPullConsumer(pull.group(), new Hook());
        consumer.setNamesrvAddr(nameServers);
        consumer.setInstanceName(pull.group());
        consumer.setMqClientApiTimeout(Producer.TIMEOUT_MILLIS);
        consumer.start();
        try {
            var queue = consumer.fetchSubscribeMessageQueues(pull.topic()).iterator().next();
            var found = consumer.pull(queue, "*", 0, pull.maxMessages(), Producer.TIMEOUT_MILLIS).getMsgFoundList();
            return found.stream().map(message -> Handler.describe(null, message)).toList();
        } finally {
            consumer.shutdown();
        }
    }

    @Override
    public void create(NewTopic topic) {
        Version5.createTopic(producer.producer(), topic);
    }

    @Override
    public List<Delivery> lookup(Lookup lookup) throws Exception {
        return producer.lookup(lookup);
    }

    @Override
    public AutoCloseable subscribe(Subscription subscription, Consumer<Delivery> report) throws MQClientException {
        var handler = new Handler(subscription, report);
        return switch (subscription.style()) {
            case LITE_PULL -> litePull(subscription, handler);
            case CLASSIC_PULL -> ClassicPull.start(nameServers, subscription, handler);
            default -> push(subscription, handler);
        };
    }

    private AutoCloseable push(Subscription subscription, Handler handler) throws MQClientException {
        var consumer = new DefaultMQPushConsumer(subscription.group(), new Hook(), new AllocateMessageQueueAveragely());
        consumer.setNamesrvAddr(nameServers);
        handler.configure(consumer);
        if (subscription.style() == Style.BROADCAST) {
            // MessageModel moved to another package in 5.x, so it cannot be imported.
            consumer.setMessageModel(Enum.valueOf(consumer.getMessageModel().getDeclaringClass(), "BROADCASTING"));
        } else if (subscription.style() == Style.POP) {
            Version5.askForAssignments(consumer);
        }
        if (subscription.filterClass() != null) {
            consumer.subscribe(subscription.topic(), subscription.filterClass(), "class Filter {}");
        } else {
            consumer.subscribe(subscription.topic(), selector(subscription));
        }
        // A listener gets one message at a time unless the consumer asks for more.
        if (subscription.style() == Style.ORDERLY) {
            consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> handler.handle(messages.get(0))
                    ? ConsumeOrderlyStatus.SUCCESS
                    : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT);
        } else {
            consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
                producer.replyTo(messages.get(0));
                LostHeartbeats.resubscribeIfAsked(consumer, messages.get(0));
                return handler.handle(messages.get(0))
                        ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS
                        : ConsumeConcurrentlyStatus.RECONSUME_LATER;
            });
        }
        consumer.start();
        return consumer::shutdown;
    }

    private AutoCloseable litePull(Subscription subscription, Handler handler) throws MQClientException {
        var consumer = new DefaultLitePullConsumer(subscription.group(), new Hook());
        consumer.setNamesrvAddr(nameServers);
        consumer.setInstanceName(subscription.member());
        consumer.setMqClientApiTimeout(Producer.TIMEOUT_MILLIS);
        consumer.setConsumeFromWhere(handler.fromWhere());
        consumer.setConsumeTimestamp(handler.timestamp());
        consumer.subscribe(subscription.topic(), selector(subscription));
        consumer.start();

        var poller = Executors.newSingleThreadScheduledExecutor();
        poller.scheduleWithFixedDelay(() -> consumer.poll(POLL_MILLIS).forEach(handler::handle), 0, 1, TimeUnit.MILLISECONDS);
        return () -> {
            poller.shutdown();
            poller.awaitTermination(1, TimeUnit.MINUTES);
            consumer.commitSync();
            consumer.shutdown();
        };
    }

    private static MessageSelector selector(Subscription subscription) {
        return subscription.sql() != null ? MessageSelector.bySql(subscription.sql()) : MessageSelector.byTag(subscription.tags());
    }
}
