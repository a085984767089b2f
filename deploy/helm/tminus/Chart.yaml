apiVersion: v2
name: tminus
description: A broker for delayed messages that RocketMQ's clients can use. One release is one Raft group.
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
