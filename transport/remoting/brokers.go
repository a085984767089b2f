package remoting

import (
	"github.com/tminusmq/tminus/transport"
)

// BrokerModeHeader heads [RequestSetBrokerMode]. It goes to the broker that it
// names or, with [transport.ModeRemoved], also to the others, which then forget that one.
type BrokerModeHeader struct {
	Broker string
	Mode   transport.BrokerMode

	GraceMillis int64 // how long a broker that becomes read-only still accepts sends
	Force       bool  // remove it whatever it holds
}

func (h *BrokerModeHeader) bind(b *binder) {
	bindText(b, "broker", &h.Broker, required)
	bindText(b, "mode", &h.Mode, required)
	bindInt(b, "graceMillis", &h.GraceMillis, optional)
	bindBool(b, "force", &h.Force)
}
