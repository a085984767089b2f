package remoting

import (
	"slices"

	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// misreads reports whether the client that sent a request would take the refusal
// of it for an answer. It then gets none, as it does understand a timeout. A
// client that is not known to read a refusal rightly is taken not to.
func misreads(request, reply *wire.Frame) bool {
	if reply.Code == transport.ReplySuccess || request.IsFromTminus() {
		return false
	}
	switch request.Code {
	case wire.RequestQueryOffset:
		// Java 4.9 takes any error for "no offset stored", and skips to the queue's
		// end. That is so if there is no such offset, topic or queue.
		return !slices.Contains([]transport.Code{transport.ReplyNotFound, transport.ReplyNoTopic, transport.ReplyInvalidParameter}, reply.Code)
	case wire.RequestSendBack, // Go v2.1.2 commits the offset of a message that will not be retried
		wire.RequestConsumerList, // Go takes the group for empty, and drops its queues
		wire.RequestUpdateTopic,  // Go's admin reports success, for these three
		wire.RequestDeleteTopic,
		wire.RequestDeleteRoute:
		return request.Language() != wire.LanguageJava && request.Language() != wire.LanguageCPP
	default:
		return false
	}
}
