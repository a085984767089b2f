package link

import (
	"context"
	"iter"
	"strings"

	"github.com/tminusmq/tminus/transport/remoting"
)

// Settings makes one attempt to read a broker's settings, by name and value.
func (s *Session) Settings(ctx context.Context, broker string) (iter.Seq2[string, string], error) {
	reply, err := s.Try(ctx, Request{Broker: broker, Frame: remoting.NewRequest(remoting.RequestGetConfig, nil, nil)})
	if err != nil {
		return nil, err
	}
	return func(yield func(name, value string) bool) {
		for line := range strings.Lines(string(reply.Body)) {
			name, value, ok := strings.Cut(line, "=")
			if ok && !strings.HasPrefix(name, "#") && !yield(strings.TrimSpace(name), strings.TrimSpace(value)) {
				return
			}
		}
	}, nil
}
