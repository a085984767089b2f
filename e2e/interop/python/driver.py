"""Carries out a test's commands with the Python package that wraps the C++ client.

The Go package "driver" defines the JSON lines that pass here. This program judges
nothing. Its one argument is the list of name servers, separated by semicolons.
"""

import collections
import concurrent.futures
import ctypes
import os
import pathlib
import sys
import threading
import time
import zlib

from rocketmq import ffi
from rocketmq.client import Message, Producer, PullConsumer, PushConsumer, RecvMessage, SendStatus
from rocketmq.exceptions import ffi_check

from serve import Server

NAME_SERVERS = sys.argv[1]
TIMEOUT_MILLIS = 20_000  # for a busy machine

# The package cannot list a message's properties, only look one up.
FAIL_UNTIL = "failUntil"

# The package always starts from the last offset, but C++ applications can choose.
SET_START = ffi.dll["_ZN8rocketmq21DefaultMQPushConsumer19setConsumeFromWhereENS_16ConsumeFromWhereE"]
SET_START.argtypes, SET_START.restype = [ctypes.c_void_p, ctypes.c_int], None
STARTS = {"LAST": 0, "FIRST": 4}


class Driver(Server):
    def __init__(self):
        super().__init__()
        # The library keeps its clients in tables that nothing guards.
        self.starting = threading.Lock()
        self.members = {}
        # A broker may ask any producer of the group about a half message, so each driver has its own.
        self.producer = configure(Producer(f"python-{os.getpid()}", timeout=TIMEOUT_MILLIS))
        self.producer.start()

    def send(self, send):
        messages = [message_of(send["topic"], outgoing) for outgoing in send["messages"]]
        if send["mode"] == "BATCH":
            return {"receipts": receipts_of(self.producer.send_batch(messages))}
        receipts = []
        for message, outgoing in zip(messages, send["messages"]):
            if send["mode"] == "ONE_WAY":
                self.producer.send_oneway(message)
            elif send["mode"] == "ASYNC":
                result = concurrent.futures.Future()
                self.producer.send_async(message, result.set_result, result.set_exception)
                receipts += receipts_of(result.result())
            elif "orderKey" in outgoing:
                key = zlib.crc32(outgoing["orderKey"].encode()) >> 1
                receipts += receipts_of(self.producer.send_orderly(message, key))
            else:
                receipts += receipts_of(self.producer.send_sync(message))
        return {"receipts": receipts}

    def subscribe(self, subscription):
        member, orderly = subscription["member"], subscription["style"] == "ORDERLY"
        model = ffi.MessageModel.BROADCASTING if subscription["style"] == "BROADCAST" else ffi.MessageModel.CLUSTERING
        repeats = collections.Counter()  # the library does not count an orderly consumer's

        def handle(_consumer, pointer):
            message = RecvMessage(pointer)
            delivery = describe(message) | {"member": member}
            if orderly:
                place = message.queue_id, message.queue_offset
                delivery["retries"] = repeats[place]
                repeats[place] += 1
            self.emit({"delivery": delivery})
            fails = delivery["retries"] < int(message.get_property(FAIL_UNTIL) or 0)
            return ffi._CConsumeStatus.RECONSUME_LATER if fails else ffi._CConsumeStatus.CONSUME_SUCCESS

        with self.starting:
            consumer = configure(PushConsumer(subscription["group"], orderly, model))
            consumer.set_instance_name(member)
            SET_START(consumer._handle, STARTS[subscription["start"]])
            # This is subscribe(), less its way to fail: that raises through ctypes,
            # which leaves the result to chance.
            ffi_check(ffi.dll.Subscribe(consumer._handle, subscription["topic"].encode(), subscription["tags"].encode()))
            consumer._register_callback(handle)
            consumer.start()
            self.members[member] = consumer

    def stop(self, member):
        # The consumer stays in the table: its __del__ frees what its threads may still use.
        with self.starting:
            self.members[member].shutdown()

    def pull(self, pull):
        # PullConsumer.pull() hides where one reply ends.
        with self.starting:
            consumer = self.members[pull["group"]] = configure(PullConsumer(pull["group"]))
            consumer.start()
        queues, count = ctypes.POINTER(ffi._CMessageQueue)(), ctypes.c_int()
        ffi_check(ffi.dll.FetchSubscriptionMessageQueues(
            consumer._handle, pull["topic"].encode(), ctypes.pointer(queues), ctypes.pointer(count)))
        result = ffi.dll.Pull(consumer._handle, queues, b"*", 0, pull["maxMessages"])
        return {"found": [describe(RecvMessage(result.msgFoundList[i])) for i in range(result.size)]}


def configure(client):
    client.set_namesrv_addr(NAME_SERVERS)
    if "DRIVER_ACCESS_KEY" in os.environ:
        client.set_session_credentials(os.environ["DRIVER_ACCESS_KEY"], os.environ["DRIVER_SECRET_KEY"], "ALIYUN")
    return client


def message_of(topic, outgoing):
    message = Message(topic)
    message.set_body(outgoing["body"])
    if "tag" in outgoing:
        message.set_tags(outgoing["tag"])
    if "keys" in outgoing:
        message.set_keys(" ".join(outgoing["keys"]))
    if "delayLevel" in outgoing:
        message.set_delay_time_level(outgoing["delayLevel"])
    for name, value in outgoing.get("properties", {}).items():
        message.set_property(name, value)
    return message


def receipts_of(result):
    """The package tells neither the queue nor the offset id."""
    if result.status != SendStatus.OK:
        raise RuntimeError(f"the send ended with {result}")
    return [{"id": unique_key} for unique_key in result.msg_id.split(",")]


def describe(message):
    return {
        "topic": message.topic, "id": message.id, "body": message.body.decode(), "tag": message.tags.decode(),
        "keys": message.keys.decode().split(), "queue": message.queue_id, "retries": message.reconsume_times,
        "atMicros": time.time_ns() // 1000,
    }


def copy_log():
    """Copies the library's log to standard error. It writes only to a file, which it opens with its first client."""
    [path] = pathlib.Path.home().glob("logs/rocketmq-cpp/*")
    with path.open("rb") as log:
        while True:
            os.write(sys.stderr.fileno(), log.read())
            time.sleep(0.1)


if __name__ == "__main__":
    driver = Driver()
    threading.Thread(target=copy_log).start()
    driver.serve()
