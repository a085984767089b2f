// Carries out a test's commands with RocketMQ 5's Node SDK, with its default settings.
//
// The Go package "driver" defines the JSON lines that pass here. This program judges
// nothing. Its one argument is the endpoint.
'use strict';

const readline = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const { ConsumeResult, FilterExpression, Producer, PushConsumer, SimpleConsumer } = require('rocketmq-client-nodejs');
const { FilterType, TransactionResolution } = require('rocketmq-client-nodejs/proto/apache/rocketmq/v2/definition_pb');

const { DRIVER_ACCESS_KEY: accessKey, DRIVER_SECRET_KEY: accessSecret } = process.env;
const options = {
  endpoints: process.argv[2],
  namespace: '',
  sessionCredentials: accessKey && { accessKey, accessSecret },
  logger: { debug() {}, info() {}, warn: console.error, error: console.error },
};

const producers = new Map(); // by topic
const members = new Map();
const received = new Map(); // by keyOf

const emit = event => process.stdout.write(JSON.stringify(event) + '\n');
const keyOf = ({ member, id, retries }) => `${member} ${id} ${retries}`;

// Each topic has its own, because a producer is asked only about transactions of the topics that it started with.
async function producerOf(topic) {
  if (!producers.has(topic)) {
    const check = async message => TransactionResolution[message.properties.get('decisionOnCheck')] ?? null;
    const producer = new Producer({ ...options, topic, checker: { check } });
    await producer.startup();
    producers.set(topic, producer);
  }
  return producers.get(topic);
}

function messageOf(topic, { body, tag, keys, properties = {}, orderKey, atMillis }) {
  return {
    topic, tag, keys, body: Buffer.from(body), properties: new Map(Object.entries(properties)),
    messageGroup: orderKey, deliveryTimestamp: atMillis && new Date(atMillis),
  };
}

function describe(member, message) {
  return {
    member, topic: message.topic, id: message.messageId, body: message.body.toString(),
    tag: message.tag, keys: message.keys, properties: Object.fromEntries(message.properties),
    retries: message.deliveryAttempt - 1, atMicros: Date.now() * 1000,
    orderKey: message.messageGroup, dueMillis: message.deliveryTimestamp?.getTime(),
  };
}

async function handle(member, message) {
  const delivery = describe(member, message);
  const { holdMillis = 0, failUntil = 0 } = delivery.properties;
  emit({ delivery });
  await sleep(Number(holdMillis));
  return delivery.retries < Number(failUntil) ? ConsumeResult.FAILURE : ConsumeResult.SUCCESS;
}

const verbs = {
  async send({ mode, topic, messages }) {
    const producer = await producerOf(topic);
    const receipts = [];
    for (const outgoing of messages) {
      const transaction = mode === 'TRANSACTIONAL' ? producer.beginTransaction() : undefined;
      const receipt = await producer.send(messageOf(topic, outgoing), transaction);
      receipts.push({ id: receipt.messageId, recallHandle: receipt.recallHandle });
      if (transaction && outgoing.properties.decision === 'COMMIT') {
        await transaction.commit();
      } else if (transaction && outgoing.properties.decision === 'ROLLBACK') {
        await transaction.rollback();
      }
    }
    return { receipts };
  },

  async recall({ topic, handle }) {
    await (await producerOf(topic)).recallMessage(topic, handle);
  },

  async subscribe({ member, group, topic, style, tags, sql, pollMillis }) {
    const filter = sql ? new FilterExpression(sql, FilterType.SQL) : new FilterExpression(tags);
    const shared = { ...options, consumerGroup: group, subscriptions: new Map([[topic, filter]]) };
    const consumer = style === 'SIMPLE'
      ? new SimpleConsumer({ ...shared, awaitDuration: pollMillis })
      : new PushConsumer({ ...shared, messageListener: { consume: message => handle(member, message) } });
    await consumer.startup();
    members.set(member, consumer);
  },

  async stop(member) {
    await members.get(member).shutdown();
  },

  async receive({ member, maxMessages, invisibleMillis }) {
    const messages = await members.get(member).receive(maxMessages, invisibleMillis);
    const found = messages.map(message => describe(member, message));
    found.forEach((delivery, i) => received.set(keyOf(delivery), messages[i]));
    return { found };
  },

  async ack(lease) {
    await members.get(lease.member).ack(received.get(keyOf(lease)));
  },

  async change(lease) {
    await members.get(lease.member).changeInvisibleDuration(received.get(keyOf(lease)), lease.invisibleMillis);
  },
};

async function run({ id, ...command }) {
  const [[verb, argument]] = Object.entries(command);
  try {
    emit({ id, ...await verbs[verb](argument) });
  } catch (e) {
    emit({ id, error: String(e) });
  }
}

// Standard output is kept for events, whatever the library prints.
console.log = console.error;
readline.createInterface({ input: process.stdin })
  .on('line', line => run(JSON.parse(line)))
  .on('close', () => process.exit());
