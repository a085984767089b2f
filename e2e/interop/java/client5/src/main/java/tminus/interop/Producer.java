package tminus.interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.selector.SelectMessageQueueByHash;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Lookup;
import tminus.interop.Protocol.Outgoing;
import tminus.interop.Protocol.Receipt;
import tminus.interop.Protocol.Send;

/** Sends and looks up messages with a started DefaultMQProducer. */
public record Producer(DefaultMQProducer producer) {
    /** Far above the client's 3 s, which a cold JVM on a busy machine can spend before it has written a byte. */
    public static final int TIMEOUT_MILLIS = 20_000;

    private static final int MAX_FOUND = 32;

    /** Turns the callback of an asynchronous send into a future. */
    public static final class Pending extends CompletableFuture<SendResult> implements SendCallback {
        @Override
        public void onSuccess(SendResult result) {
            complete(result);
        }

        @Override
        public void onException(Throwable e) {
            completeExceptionally(e);
        }
    }

    List<Receipt> send(Send send) throws Exception {
        var receipts = new ArrayList<Receipt>();
        if (send.mode() == Protocol.Mode.BATCH) {
            return receipts(producer.send(send.messages().stream().map(m -> message(send.topic(), m)).toList()));
        }
        for (Outgoing outgoing : send.messages()) {
            Message message = message(send.topic(), outgoing);
            switch (send.mode()) {
                case ONE_WAY -> producer.sendOneway(message);
                case REQUEST -> receipts.add(new Receipt(new String(producer.request(message, TIMEOUT_MILLIS).getBody(), UTF_8), null, 0, null));
                case ASYNC -> {
                    var pending = new Pending();
                    producer.send(message, pending);
                    receipts.addAll(receipts(pending.get()));
                }
                default -> receipts.addAll(receipts(outgoing.orderKey() == null
                        ? producer.send(message)
                        : producer.send(message, new SelectMessageQueueByHash(), outgoing.orderKey())));
            }
        }
        return receipts;
    }

    /** Replies if the message is a request, and otherwise does nothing. A failure fails the handler. */
    void replyTo(MessageExt message) {
        if (MessageUtil.getReplyToClient(message) == null) {
            return;
        }
        try {
            producer.send(MessageUtil.createReplyMessage(message, ("re: " + new String(message.getBody(), UTF_8)).getBytes(UTF_8)));
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    /** Finds messages. Given an id, the client itself tells an offset id from a unique key. */
    @SuppressWarnings("deprecation") // The producer's lookups are deprecated in 4.9 only.
    public List<Delivery> lookup(Lookup lookup) throws Exception {
        List<MessageExt> found = switch (lookup.index()) {
            case ID -> List.of(producer.viewMessage(lookup.topic(), lookup.value()));
            case KEY -> producer.queryMessage(lookup.topic(), lookup.value(), MAX_FOUND, 0, Long.MAX_VALUE).getMessageList();
        };
        return found.stream().map(message -> Handler.describe(null, message)).toList();
    }

    /** Returns one receipt for each message of a send. A batch's ids come joined by commas. */
    public static List<Receipt> receipts(SendResult result) {
        if (result.getSendStatus() != SendStatus.SEND_OK) {
            throw new IllegalStateException("the send ended with " + result);
        }
        String[] ids = result.getMsgId().split(",");
        String[] offsetIds = result.getOffsetMsgId().split(",");
        String recallHandle = Version5.recallHandle(result);
        return IntStream.range(0, ids.length)
                .mapToObj(i -> new Receipt(ids[i], offsetIds[i], result.getMessageQueue().getQueueId(), recallHandle))
                .toList();
    }

    static Message message(String topic, Outgoing outgoing) {
        var message = new Message(topic, outgoing.tag(), outgoing.body().getBytes(UTF_8));
        if (outgoing.keys() != null) {
            message.setKeys(outgoing.keys());
        }
        if (outgoing.properties() != null) {
            outgoing.properties().forEach(message::putUserProperty);
        }
        if (outgoing.delayLevel() != 0) {
            message.setDelayTimeLevel(outgoing.delayLevel());
        }
        Version5.setTimer(message, outgoing);
        return message;
    }
}
