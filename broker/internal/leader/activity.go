package leader

import (
	"github.com/tminusmq/tminus/transport/remoting"
)

// activity reports the rates and lateness that this leader has measured.
func (c *call) activity() error {
	return c.background(func() error { return c.succeed(nil, remoting.EncodeBody(c.meter.Activity())) })
}
