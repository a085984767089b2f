package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func importMarks(r *request, h *wire.TopicHeader) { call(r, core.ImportMarks, h.Topic, asJSON) }
