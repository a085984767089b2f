//go:build gotag

package main

import (
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
)

const undecided = primitive.UnknowState

// The tag has no TLS, so these repeat another option.
var (
	producerTLS = producer.WithCredentials(credentials)
	consumerTLS = consumer.WithCredentials(credentials)
)
