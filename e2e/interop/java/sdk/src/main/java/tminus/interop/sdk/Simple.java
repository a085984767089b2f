package tminus.interop.sdk;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import tminus.interop.Driver;
import tminus.interop.Protocol.Delivery;
import tminus.interop.Protocol.Lease;
import tminus.interop.Protocol.Receive;

/** A SimpleConsumer, and each message that it has received. */
public final class Simple implements Driver.SimpleMember {
    private record Key(String id, int retries) {}

    private final SimpleConsumer consumer;
    private final Map<Key, MessageView> received = new ConcurrentHashMap<>();

    public Simple(SimpleConsumer consumer) {
        this.consumer = consumer;
    }

    @Override
    public List<Delivery> receive(Receive receive) throws ClientException {
        var found = new ArrayList<Delivery>();
        for (MessageView message : consumer.receive(receive.maxMessages(), Duration.ofMillis(receive.invisibleMillis()))) {
            Delivery delivery = Handler.describe(receive.member(), message);
            received.put(new Key(delivery.id(), delivery.retries()), message);
            found.add(delivery);
        }
        return found;
    }

    @Override
    public void ack(Lease lease) throws ClientException {
        consumer.ack(message(lease));
    }

    @Override
    public void change(Lease lease) throws ClientException {
        consumer.changeInvisibleDuration(message(lease), Duration.ofMillis(lease.invisibleMillis()));
    }

    @Override
    public void close() throws IOException {
        consumer.close();
    }

    private MessageView message(Lease lease) {
        return received.get(new Key(lease.id(), lease.retries()));
    }
}
