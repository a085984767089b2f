"""Writes the protocol that RocketMQ 5's Python SDK was built with, as a FileDescriptorSet."""

import sys

from google.protobuf import descriptor_pb2, duration_pb2, timestamp_pb2
from rocketmq.grpc_protocol import definition_pb2, service_pb2

files = descriptor_pb2.FileDescriptorSet()
for module in duration_pb2, timestamp_pb2, definition_pb2, service_pb2:
    module.DESCRIPTOR.CopyToProto(files.file.add())
sys.stdout.buffer.write(files.SerializeToString())
