package remoting

import (
	"bytes"
	"encoding/json"
	"errors"
)

// RunningInfoHeader heads [RequestRunningInfo].
type RunningInfoHeader struct {
	Group    string
	ClientID string

	WithStacks bool
}

func (h *RunningInfoHeader) bind(b *binder) {
	bindText(b, "consumerGroup", &h.Group, required)
	bindText(b, "clientId", &h.ClientID, required)
	bindBool(b, "jstackEnable", &h.WithStacks)
}

// RunningInfo is what tminus reads of the answer to [RequestRunningInfo].
type RunningInfo struct {
	Subscriptions []Subscription `json:"subscriptionSet"`
}

// decode goes straight to its one member, since others have objects for keys,
// which is not JSON. No string can hide the name: its quotes would be escaped.
func (r *RunningInfo) decode(body []byte) error {
	_, value, found := bytes.Cut(body, []byte(`"subscriptionSet":`))
	if !found {
		return errors.New("it has no subscriptionSet")
	}
	return json.NewDecoder(bytes.NewReader(value)).Decode(&r.Subscriptions)
}
