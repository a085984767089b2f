//go:build !gotag

package main

import (
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

// These are what the client's newest tag lacks, or names otherwise; see tag.go.

const undecided = primitive.UnkonwnState

var (
	producerTLS = producer.WithTls(useTLS)
	consumerTLS = consumer.WithTls(useTLS)
)
