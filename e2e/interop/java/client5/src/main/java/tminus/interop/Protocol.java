package tminus.interop;

import java.util.List;
import java.util.Map;

/** The JSON lines that pass between a test and a driver. The Go package "driver" defines and explains each field. */
public final class Protocol {
    private Protocol() {}

    /** The property that makes a handler fail until the message has been retried that many times. */
    public static final String FAIL_UNTIL = "failUntil";

    /** The property that makes a handler go on for that long after it has reported the message. */
    public static final String HOLD_MILLIS = "holdMillis";

    /** The property that makes a push consumer change its filter, and lose every heartbeat from then on. */
    public static final String RESUBSCRIBE = "resubscribe";

    /** The properties that say what a transaction's producer decides, at once and when the broker asks. */
    public static final String DECISION = "decision", DECISION_ON_CHECK = "decisionOnCheck";

    public enum Mode { SYNC, ASYNC, ONE_WAY, BATCH, REQUEST, TRANSACTIONAL }

    public enum Style { PUSH, ORDERLY, BROADCAST, LITE_PULL, CLASSIC_PULL, POP, SIMPLE }

    public enum Start { FIRST, LAST, TIME }

    public enum Index { ID, KEY }

    public record Command(
            long id, Send send, Subscription subscribe, String stop, Lookup lookup, Recall recall, Pull pull, NewTopic create,
            Receive receive, Lease ack, Lease change) {}

    public record Event(long id, String error, List<Receipt> receipts, List<Delivery> found, Delivery delivery) {}

    public record Send(Mode mode, String topic, List<Outgoing> messages) {}

    public record Outgoing(
            String body, String tag, List<String> keys, Map<String, String> properties, int delayLevel, String orderKey,
            long afterSeconds, long afterMillis, long atMillis) {}

    public record Receipt(String id, String offsetId, int queue, String recallHandle) {}

    public record Recall(String topic, String handle) {}

    public record Pull(String topic, String group, int maxMessages) {}

    public record Receive(String member, int maxMessages, long invisibleMillis) {}

    public record Lease(String member, String id, int retries, long invisibleMillis) {}

    public record NewTopic(String topic, int queues, String key) {}

    public record Subscription(
            String member, String group, String topic, Style style, String tags, String sql, String filterClass,
            Start start, long startMillis, int maxRetries, long pollMillis, int maxWorkMillis, boolean breakSendBack) {}

    public record Lookup(String topic, Index index, String value) {}

    public record Delivery(
            String member, String topic, String id, String body, String tag, List<String> keys,
            Map<String, String> properties, int queue, int retries, long atMicros, String orderKey, long dueMillis) {}
}
