package frontend

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/leader"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// answerLocally returns the reply to a request that needs no leader, or nil.
func (f *Frontend) answerLocally(request *remoting.Frame) *remoting.Frame {
	var body []byte
	var err error
	switch request.Code {
	case remoting.RequestRoute:
		if body = f.route(request); body == nil {
			return nil
		}
	case remoting.RequestClusterInfo:
		body = remoting.EncodeBody(f.cluster.Info())
	case remoting.RequestStatus:
		body, err = f.status(request)
	case remoting.RequestRuntimeInfo:
		body, err = f.runtimeInfo()
	case remoting.RequestSettings:
		body = remoting.EncodeBody(f.settings())
	case remoting.RequestGetConfig:
		return f.getConfig(request)
	case remoting.RequestDrain:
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
func (f *Frontend) route(request *remoting.Frame) []byte {
	var h remoting.TopicHeader
	if request.Decode(&h) != nil {
		return nil
	}
	if route, exists := leader.Route(f.cluster, f.conf, h.Topic); exists {
		return remoting.EncodeBody(route)
	}
	return nil
}

func (f *Frontend) status(request *remoting.Frame) ([]byte, error) {
	status, err := f.cluster.Status(f.mayMonitor(request))
	if l := f.leader.Load(); l != nil {
		status.Warnings = append(status.Warnings, l.Warnings()...)
	}
	return remoting.EncodeBody(status), err
}

func (f *Frontend) mayMonitor(request *remoting.Frame) bool {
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
func (f *Frontend) getConfig(request *remoting.Frame) *remoting.Frame {
	all := f.settings()
	if all.Warning != "" {
		return request.ErrorReply(transport.Errorf(transport.ReplyUnavailable, "%s", all.Warning))
	}
	var lines []byte
	for _, s := range all.Settings {
		lines = fmt.Appendf(lines, "%s=%s\n", s.Name, s.Value)
	}
	return request.Reply(transport.ReplySuccess, &remoting.ConfigReply{}, lines)
}

func (f *Frontend) drain(request *remoting.Frame) error {
	var h remoting.DrainHeader
	if err := request.Decode(&h); err != nil {
		return err
	}
	f.logger.Info("an operator has changed whether this node drains", zap.Bool("draining", !h.Cancel))
	f.cluster.Drain(!h.Cancel)
	return nil
}
