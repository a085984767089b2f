package remoting

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/transport"
)

// PolicyRequest is the body of [RequestChangePolicy].
type PolicyRequest struct {
	Group  string                 `json:"groupName"`
	Change transport.PolicyChange `json:"change"`
}

// RetryPolicy is RocketMQ's form of a [transport.Backoff], in milliseconds.
type RetryPolicy struct {
	Type        string            `json:"type"`
	Exponential ExponentialPolicy `json:"exponentialRetryPolicy,omitzero"`
	Customized  CustomizedPolicy  `json:"customizedRetryPolicy,omitzero"`
}

// ExponentialPolicy counts in a [RetryPolicy] of the type EXPONENTIAL.
type ExponentialPolicy struct {
	InitialMillis int64   `json:"initial"`
	MaxMillis     int64   `json:"max"`
	Multiplier    float64 `json:"multiplier"`
}

// CustomizedPolicy counts in a [RetryPolicy] of the type CUSTOMIZED.
type CustomizedPolicy struct {
	NextMillis []int64 `json:"next"`
}

const (
	policyCustomized  = "CUSTOMIZED"
	policyExponential = "EXPONENTIAL"
)

// RetryPolicyOf returns zero for an empty backoff.
func RetryPolicyOf(b transport.Backoff) (p RetryPolicy) {
	for _, delay := range b {
		p.Type, p.Customized.NextMillis = policyCustomized, append(p.Customized.NextMillis, delay.Milliseconds())
	}
	return p
}

// Backoff is empty for the policy that mqadmin sends when it was given none.
func (p RetryPolicy) Backoff() (b transport.Backoff, _ error) {
	switch p.Type {
	case policyExponential:
		e := p.Exponential // what it leaves out is as in RocketMQ
		return transport.ExponentialBackoff(
			cmp.Or(fromMillis(e.InitialMillis), 5*time.Second), cmp.Or(fromMillis(e.MaxMillis), 2*time.Hour), cmp.Or(e.Multiplier, 2))
	case policyCustomized, "":
		for _, millis := range p.Customized.NextMillis {
			b = append(b, fromMillis(millis))
		}
		return b, b.Check()
	}
	return nil, fmt.Errorf("the type %.40q is neither %s nor %s", p.Type, policyCustomized, policyExponential)
}

// fromMillis saturates, so that no huge number wraps round to a valid delay.
func fromMillis(millis int64) time.Duration { return time.UnixMilli(millis).Sub(time.UnixMilli(0)) }
