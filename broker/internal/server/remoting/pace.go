package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func pauseReleases(r *request, h *wire.PauseHeader) {
	call(r, core.PauseReleases, core.PauseRequest(*h), noReply)
}

func limitReleases(r *request, h *wire.ReleaseRateHeader) {
	call(r, core.LimitReleases, core.ReleaseRateRequest(*h), noReply)
}
