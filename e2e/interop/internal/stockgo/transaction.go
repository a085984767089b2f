package main

import (
	"context"
	"fmt"
	"os"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

func startTransactional(nameServers []string) (rocketmq.TransactionProducer, error) {
	// A broker may ask any producer of the group, so each driver has its own. And
	// this client hears checks only on an instance that it made for this group.
	name := fmt.Sprint("transactions-", os.Getpid())
	p, err := rocketmq.NewTransactionProducer(decider{},
		producer.WithNameServer(nameServers),
		producer.WithCredentials(credentials),
		producerTLS,
		producer.WithGroupName(name),
		producer.WithInstanceName(name),
		producer.WithSendMsgTimeout(sendTimeout),
		producer.WithRetry(0),
	)
	if err != nil {
		return nil, err
	}
	return p, p.Start()
}

func (s stock) sendInTransaction(m *primitive.Message) ([]driver.Receipt, error) {
	p, err := s.transactional()
	if err != nil {
		return nil, err
	}
	result, err := p.SendMessageInTransaction(context.Background(), m)
	if err != nil {
		return nil, err
	}
	return receipts(result.SendResult, nil)
}

// decider decides each transaction as the message's own properties say.
type decider struct{}

func (decider) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	return state(m.GetProperty(driver.Decision))
}

func (decider) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	return state(m.GetProperty(driver.DecisionOnCheck))
}

func state(decision string) primitive.LocalTransactionState {
	switch decision {
	case driver.Commit:
		return primitive.CommitMessageState
	case driver.Rollback:
		return primitive.RollbackMessageState
	default:
		return undecided
	}
}
