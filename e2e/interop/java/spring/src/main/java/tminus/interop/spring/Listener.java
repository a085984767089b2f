package tminus.interop.spring;

import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.MessageModel;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.annotation.SelectorType;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQPushConsumerLifecycleListener;
import org.springframework.beans.factory.annotation.Autowired;
import tminus.interop.Handler;
import tminus.interop.Protocol.Subscription;

/** A listener bean. An annotation's enums cannot come from properties, so each style of consumer is a subclass. */
public abstract class Listener implements RocketMQListener<MessageExt>, RocketMQPushConsumerLifecycleListener {
    @RocketMQMessageListener(consumerGroup = "${group}", topic = "${topic}", selectorExpression = "${filter}")
    public static class Push extends Listener {}

    @RocketMQMessageListener(consumerGroup = "${group}", topic = "${topic}", selectorExpression = "${filter}",
            selectorType = SelectorType.SQL92)
    public static class Sql extends Listener {}

    @RocketMQMessageListener(consumerGroup = "${group}", topic = "${topic}", consumeMode = ConsumeMode.ORDERLY)
    public static class Orderly extends Listener {}

    @RocketMQMessageListener(consumerGroup = "${group}", topic = "${topic}", messageModel = MessageModel.BROADCASTING)
    public static class Broadcast extends Listener {}

    @Autowired
    private Handler handler;

    static Class<? extends Listener> of(Subscription subscription) {
        return switch (subscription.style()) {
            case PUSH -> subscription.sql() != null ? Sql.class : Push.class;
            case ORDERLY -> Orderly.class;
            case BROADCAST -> Broadcast.class;
            case LITE_PULL, CLASSIC_PULL, POP, SIMPLE -> throw new IllegalArgumentException("no listener has the style " + subscription.style());
        };
    }

    @Override
    public void prepareStart(DefaultMQPushConsumer consumer) {
        handler.configure(consumer);
    }

    @Override
    public void onMessage(MessageExt message) {
        if (!handler.handle(message)) {
            throw new IllegalStateException("this message asks to fail");
        }
    }
}
