package tminus.interop;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import tminus.interop.Protocol.Outgoing;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Send;

/** Sends transactional messages, and decides each as its own properties say. */
final class Transactions implements TransactionListener {
    private final String nameServers;
    private TransactionMQProducer producer; // started at its first use

    Transactions(String nameServers) {
        this.nameServers = nameServers;
    }

    synchronized List<Receipt> send(Send send) throws MQClientException {
        if (producer == null) {
            producer = start();
        }
        var receipts = new ArrayList<Receipt>();
        for (Outgoing outgoing : send.messages()) {
            SendResult result = producer.sendMessageInTransaction(Producer.message(send.topic(), outgoing), null);
            receipts.add(new Receipt(result.getMsgId(), null, result.getMessageQueue().getQueueId(), null));
        }
        return receipts;
    }

    private TransactionMQProducer start() throws MQClientException {
        // A broker may ask any producer of the group, so each driver has its own.
        var started = new TransactionMQProducer("transactions-" + ProcessHandle.current().pid(), new Hook());
        started.setNamesrvAddr(nameServers);
        started.setSendMsgTimeout(Producer.TIMEOUT_MILLIS);
        started.setMqClientApiTimeout(Producer.TIMEOUT_MILLIS);
        started.setRetryTimesWhenSendFailed(0);
        started.setTransactionListener(this);
        started.start();
        return started;
    }

    @Override
    public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
        return state(message.getProperty(Protocol.DECISION));
    }

    @Override
    public LocalTransactionState checkLocalTransaction(MessageExt message) {
        return state(message.getProperty(Protocol.DECISION_ON_CHECK));
    }

    private static LocalTransactionState state(String decision) {
        return switch (Objects.requireNonNullElse(decision, "")) {
            case "COMMIT" -> LocalTransactionState.COMMIT_MESSAGE;
            case "ROLLBACK" -> LocalTransactionState.ROLLBACK_MESSAGE;
            default -> LocalTransactionState.UNKNOW;
        };
    }
}
