package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
)

// inJSON is the handler of a request whose body is its operation's argument.
func inJSON[A, R any](op *core.Operation[A, R]) handler {
	return withBody(func(r *request, argument A) { call(r, op, argument, asJSON) })
}

func lookUpSchedule(r *request, ref transport.ScheduleRef) {
	call(r, core.LookUpSchedule, ref.Name, asJSON)
}
