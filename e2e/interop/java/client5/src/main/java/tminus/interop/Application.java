package tminus.interop;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Lookup;
import tminus.interop.Protocol.Mode;
import tminus.interop.Protocol.Outgoing;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Send;
import tminus.interop.Protocol.Subscription;

/**
 * Drives the Java client as a whole application uses it: with tracing on, with large messages allowed, and with one
 * producer for transactions, for plain sends and for sending on what it consumes. application_test.go explains the
 * properties that steer it.
 */
public record Application(String nameServers, TransactionMQProducer producer) implements Driver.Client, TransactionListener {
    private static final String SEND_ON_TO = "sendOnTo", SEND_ON_LEVEL = "sendOnLevel", SEND_ON_DECISION = "sendOnDecision";
    private static final String COMMIT_ON_CHECK = "commitOnCheck", TRANSACTION_ID = "transactionId";
    private static final int MAX_MESSAGE_BYTES = 15 << 20;

    /** The one argument is the list of name servers, separated by semicolons. */
    @SuppressWarnings("deprecation") // 4.9 has no other constructor that switches tracing on.
    public static void main(String[] args) throws Exception {
        var driver = new Driver();
        var producer = new TransactionMQProducer(null, "application-" + ProcessHandle.current().pid(), new Hook(), true, null);
        var application = new Application(args[0], producer);
        producer.setNamesrvAddr(args[0]);
        producer.setSendMsgTimeout(Producer.TIMEOUT_MILLIS);
        producer.setMqClientApiTimeout(Producer.TIMEOUT_MILLIS);
        producer.setRetryTimesWhenSendFailed(0);
        producer.setMaxMessageSize(MAX_MESSAGE_BYTES);
        producer.setTransactionListener(application);
        producer.start();
        driver.serve(application);
    }

    /** Gives the transaction id of each reply as the receipt's id. */
    @Override
    public List<Receipt> send(Send send) throws Exception {
        var receipts = new ArrayList<Receipt>();
        for (Outgoing outgoing : send.messages()) {
            Message message = Producer.message(send.topic(), outgoing);
            SendResult result = send.mode() == Mode.TRANSACTIONAL
                    ? producer.sendMessageInTransaction(message, message.getProperty(Protocol.DECISION))
                    : producer.send(message);
            receipts.add(new Receipt(result.getTransactionId(), result.getOffsetMsgId(), result.getMessageQueue().getQueueId(), null));
        }
        return receipts;
    }

    @Override
    public List<Delivery> lookup(Lookup lookup) throws Exception {
        return new Producer(producer).lookup(lookup);
    }

    @Override
    public AutoCloseable subscribe(Subscription subscription, Consumer<Delivery> report) throws MQClientException {
        var handler = new Handler(subscription, report);
        var consumer = new DefaultMQPushConsumer(subscription.group(), new Hook(), new AllocateMessageQueueAveragely(), true, null);
        consumer.setNamesrvAddr(nameServers);
        handler.configure(consumer);
        consumer.subscribe(subscription.topic(), subscription.tags());
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> handle(handler, messages.get(0))
                ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS
                : ConsumeConcurrentlyStatus.RECONSUME_LATER);
        consumer.start();
        return consumer::shutdown;
    }

    private boolean handle(Handler handler, MessageExt message) {
        if (message.getTransactionId() != null) {
            message.putUserProperty(TRANSACTION_ID, message.getTransactionId());
        }
        if (!handler.handle(message)) {
            return false;
        }
        try {
            sendOn(message);
            return true;
        } catch (Exception e) {
            e.printStackTrace();
            return false;
        }
    }

    private void sendOn(MessageExt message) throws Exception {
        String topic = message.getProperty(SEND_ON_TO), level = message.getProperty(SEND_ON_LEVEL);
        String decision = message.getProperty(SEND_ON_DECISION);
        if (topic == null) {
            return;
        }
        message.setTopic(topic);
        if (level != null) {
            message.setDelayTimeLevel(Integer.parseInt(level));
        }
        if (decision != null) {
            producer.sendMessageInTransaction(message, decision);
        } else {
            producer.send(message);
        }
    }

    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object decision) {
        if (decision == null) {
            return LocalTransactionState.UNKNOW;
        }
        return decision.equals("COMMIT") ? LocalTransactionState.COMMIT_MESSAGE : LocalTransactionState.ROLLBACK_MESSAGE;
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
        String wanted = message.getProperty(COMMIT_ON_CHECK), check = message.getProperty("TRANSACTION_CHECK_TIMES");
        return wanted != null && check != null && Integer.parseInt(check) >= Integer.parseInt(wanted)
                ? LocalTransactionState.COMMIT_MESSAGE
                : LocalTransactionState.UNKNOW;
    }
}
