"""Carries out a test's commands with RocketMQ 5's Python SDK, with its default settings.

It judges nothing. Its one argument is the list of endpoints, separated by semicolons.
"""

import collections
import logging
import os
import sys
import threading
import time

import rocketmq
from rocketmq.grpc_protocol import FilterType

from serve import Server

CONFIGURATION = rocketmq.ClientConfiguration(
    sys.argv[1], rocketmq.Credentials(os.getenv("DRIVER_ACCESS_KEY"), os.getenv("DRIVER_SECRET_KEY")))


class Driver(Server):
    def __init__(self):
        super().__init__()
        self.starting = threading.Lock()  # dozens of starts at once starve each other
        self.producers = {}  # by topic
        self.members = {}
        self.received = {}  # by key_of

    def producer(self, topic):
        """Each topic has its own, because a producer is asked only about transactions of the topics that it started with."""
        with self.starting:
            if topic not in self.producers:
                producer = rocketmq.Producer(CONFIGURATION, [topic], Checker())
                producer.startup()
                self.producers[topic] = producer
            return self.producers[topic]

    def send(self, send):
        producer, receipts = self.producer(send["topic"]), []
        for outgoing in send["messages"]:
            transaction = producer.begin_transaction() if send["mode"] == "TRANSACTIONAL" else None
            receipt = producer.send(message_of(send["topic"], outgoing), transaction)
            receipts.append({"id": receipt.message_id, "recallHandle": receipt.recall_handle})
            if transaction and outgoing["properties"]["decision"] == "COMMIT":
                transaction.commit()
            elif transaction and outgoing["properties"]["decision"] == "ROLLBACK":
                transaction.rollback()
        return {"receipts": receipts}

    def recall(self, recall):
        self.producer(recall["topic"]).recall_message(recall["topic"], recall["handle"])

    def subscribe(self, subscription):
        member, group = subscription["member"], subscription["group"]
        expression = (subscription["sql"], FilterType.SQL) if "sql" in subscription else (subscription["tags"], FilterType.TAG)
        filters = {subscription["topic"]: rocketmq.FilterExpression(*expression)}
        with self.starting:
            if subscription["style"] == "SIMPLE":
                consumer = rocketmq.SimpleConsumer(CONFIGURATION, group, filters, subscription["pollMillis"] // 1000)
            else:
                consumer = rocketmq.PushConsumer(CONFIGURATION, group, Handler(member, self.emit), filters)
            consumer.startup()
            self.members[member] = consumer

    def stop(self, member):
        self.members.pop(member).shutdown()

    def receive(self, receive):
        member, found = receive["member"], []
        for message in self.members[member].receive(receive["maxMessages"], receive["invisibleMillis"] // 1000):
            found.append(describe(member, message))
            self.received[key_of(found[-1])] = message
        return {"found": found}

    def ack(self, lease):
        self.members[lease["member"]].ack(self.received[key_of(lease)])

    def change(self, lease):
        self.members[lease["member"]].change_invisible_duration(self.received[key_of(lease)], lease["invisibleMillis"] // 1000)


class Checker(rocketmq.TransactionChecker):
    def check(self, message):
        resolutions = dict(rocketmq.TransactionResolution.items())
        return resolutions.get(message.properties["decisionOnCheck"], resolutions["TRANSACTION_RESOLUTION_UNSPECIFIED"])


class Handler(rocketmq.MessageListener):
    def __init__(self, member, emit):
        self.member, self.emit = member, emit
        self.repeats = collections.Counter()  # the SDK does not count a FIFO consumer's own

    def consume(self, message):
        delivery = describe(self.member, message)
        lease = key_of(delivery)
        delivery["retries"] += self.repeats[lease]
        self.repeats[lease] += 1
        self.emit({"delivery": delivery})
        time.sleep(int(message.properties.get("holdMillis", 0)) / 1000)
        fails = delivery["retries"] < int(message.properties.get("failUntil", 0))
        return rocketmq.ConsumeResult.FAILURE if fails else rocketmq.ConsumeResult.SUCCESS


def key_of(lease):
    return lease["member"], lease["id"], lease["retries"]


def message_of(topic, outgoing):
    message = rocketmq.Message()
    message.topic, message.body = topic, outgoing["body"].encode()
    message.keys.update(outgoing.get("keys", []))
    message.properties.update(outgoing.get("properties", {}))
    if "tag" in outgoing:
        message.tag = outgoing["tag"]
    if "orderKey" in outgoing:
        message.message_group = outgoing["orderKey"]
    if "atMillis" in outgoing:
        message.delivery_timestamp = outgoing["atMillis"] // 1000  # seconds going out, milliseconds coming in
    return message


def describe(member, message):
    return {
        "member": member, "topic": message.topic, "id": message.message_id, "body": message.body.decode(),
        "tag": message.tag, "keys": list(message.keys), "properties": message.properties,
        "retries": message.delivery_attempt - 1, "atMicros": time.time_ns() // 1000,
        "orderKey": message.message_group, "dueMillis": message.delivery_timestamp,
    }


if __name__ == "__main__":
    complaints = logging.StreamHandler()
    complaints.setLevel(logging.WARNING)
    logging.getLogger("rocketmq-python-client").addHandler(complaints)
    Driver().serve()
