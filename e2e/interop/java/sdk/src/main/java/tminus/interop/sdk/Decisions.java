package tminus.interop.sdk;

import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Transaction;
import org.apache.rocketmq.client.apis.producer.TransactionResolution;
import tminus.interop.Protocol;
import tminus.interop.Protocol.Outgoing;

/** Decides each transaction as its message's properties say. */
public final class Decisions {
    private Decisions() {}

    public static void end(Transaction transaction, Outgoing outgoing) throws ClientException {
        switch (TransactionResolution.valueOf(outgoing.properties().get(Protocol.DECISION))) {
            case COMMIT -> transaction.commit();
            case ROLLBACK -> transaction.rollback();
            case UNKNOWN -> {}
        }
    }

    public static TransactionResolution check(MessageView message) {
        return TransactionResolution.valueOf(message.getProperties().get(Protocol.DECISION_ON_CHECK));
    }
}
