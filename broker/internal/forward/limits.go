package forward

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport/remoting"
)

// sizeClass is the limits on requests of some sizes, in bytes. Each class has its own,
// so a flood of one size neither crowds out the others nor makes them wait.
type sizeClass struct {
	largest int // request

	// perSession is how much one session may have under way before its client is no longer read.
	perSession int64
	// shared is what a node has for any request, and reserved what it has besides for heartbeats
	// and for sessions with little under way. So quiet clients get in during a flood.
	shared, reserved int64
	// inLog is how much of its sends a leader has proposed and not answered. All else that it
	// proposes, such as the release of timers, waits behind no more than that.
	inLog int64
}

// small is the first of sizeClasses.
const small = 0

var sizeClasses = [...]sizeClass{
	{largest: 16 << 10, perSession: 4 << 20, shared: 16 << 20, reserved: 8 << 20, inLog: 3 << 20},
	{largest: 256 << 10, perSession: 8 << 20, shared: 16 << 20, reserved: 8 << 20, inLog: 4 << 20},
	{largest: remoting.MaxFrameBytes, perSession: 16 << 20, shared: 17 << 20, reserved: 9 << 20, inLog: 5 << 20},
}

const (
	// requestOverheadBytes is about what a request costs beyond its own bytes.
	requestOverheadBytes = 2 << 10

	// Polls are held for long, so they are counted apart, and none waits for another to end.
	maxPolls     = 50_000
	sessionPolls = 8192
	maxPollBytes = 2 << 10 // a larger one counts as any other request
)

// weigh returns the class of a request of some size, and what it counts for.
func weigh(bytes int) (class int, weight int64) {
	for class < len(sizeClasses)-1 && bytes > sizeClasses[class].largest {
		class++
	}
	return class, min(int64(bytes+requestOverheadBytes), sizeClasses[class].perSession)
}

type sendCall = core.Call[core.SendRequest, core.SendReply]

// sizeOf allows for a server that has not said how large a send was.
func sizeOf(call core.Request) int {
	if send, isSend := call.(*sendCall); isSend {
		return max(call.Envelope().Bytes, len(send.Argument.Body)+len(send.Argument.Properties))
	}
	return call.Envelope().Bytes
}
