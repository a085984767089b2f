package frontend

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/transport"
)

// answerLocally returns the reply to a request that needs no leader, or nil.
func (f *Frontend) answerLocally(request *transport.Frame) *transport.Frame {
	var body []byte
	var err error
	switch request.Code {
	case transport.RequestRoute:
		if body = f.route(request); body == nil {
			return nil
		}
	case transport.RequestClusterInfo:
		body = transport.EncodeBody(f.cluster.Info())
	case transport.RequestStatus:
		body, err = f.status(request)
	case transport.RequestRuntimeInfo:
		body, err = f.runtimeInfo()
	case transport.RequestSettings:
		body = transport.EncodeBody(f.settings())
	case transport.RequestGetConfig:
		return f.getConfig(request)
	case transport.RequestDrain:
		err = f.drain(request)
	default:
		if _, known := leader.KindOf(request.Code); known {
			return nil
		}
		err = leader.Unsupported(request.Code)
	}
	if err != nil {
		return request.ErrorReply(err)
	}
	return request.Reply(transport.ReplySuccess, nil, body)
}

// route returns nil for a topic that this node does not know. It may only be
// behind, and "no such topic" stops a stock Go consumer from starting.
func (f *Frontend) route(request *transport.Frame) []byte {
	var h transport.TopicHeader
	if request.Decode(&h) != nil {
		return nil
	}
	if route, exists := leader.Route(f.cluster, f.conf, h.Topic); exists {
		return transport.EncodeBody(route)
	}
	return nil
}

func (f *Frontend) status(request *transport.Frame) ([]byte, error) {
	status, err := f.cluster.Status(f.mayMonitor(request))
	if l := f.leader.Load(); l != nil {
		status.Warnings = append(status.Warnings, l.Warnings()...)
	}
	return transport.EncodeBody(status), err
}

func (f *Frontend) mayMonitor(request *transport.Frame) bool {
	if f.guard.Open() {
		return true
	}
	user, err := f.guard.Check(request)
	return err == nil && (user == nil || user.MayMonitor() == nil)
}

// settings first catches up, so that it shows a change that was just made.
func (f *Frontend) settings() (all transport.Settings) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := f.cluster.CatchUp(ctx); err != nil {
		all.Warning = "the settings of the cluster may be out of date: " + err.Error()
	}
	all.Settings = f.conf.InForce(f.cluster.Replica().State())
	return all
}

// getConfig is RocketMQ's form of settings, which has no place for a warning.
func (f *Frontend) getConfig(request *transport.Frame) *transport.Frame {
	all := f.settings()
	if all.Warning != "" {
		return request.ErrorReply(transport.Errorf(transport.ReplyUnavailable, "%s", all.Warning))
	}
	var lines []byte
	for _, s := range all.Settings {
		lines = fmt.Appendf(lines, "%s=%s\n", s.Name, s.Value)
	}
	return request.Reply(transport.ReplySuccess, &transport.ConfigReply{}, lines)
}

func (f *Frontend) drain(request *transport.Frame) error {
	var h transport.DrainHeader
	if err := request.Decode(&h); err != nil {
		return err
	}
	f.logger.Info("an operator has changed whether this node drains", zap.Bool("draining", !h.Cancel))
	f.cluster.Drain(!h.Cancel)
	return nil
}
