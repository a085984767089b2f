package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/internal/peer"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// raftGroup is one of tminus's broker names. Any of its nodes answers any request.
type raftGroup struct {
	transport.BrokerStatus
	pool *peer.Pool
}

func askRaftGroup[T any](ctx context.Context, g *raftGroup, code transport.Code, header remoting.Header, body []byte) (T, error) {
	answer, err := peer.Ask[T](ctx, g.pool, g.Addresses, remoting.NewRequest(code, header, body))
	if err != nil {
		err = fmt.Errorf("tminus's broker %q: %w", g.Name, err)
	}
	return answer, err
}

func (g *raftGroup) change(ctx context.Context, code transport.Code, header remoting.Header, body []byte) error {
	_, err := askRaftGroup[struct{}](ctx, g, code, header, body)
	return err
}

// findRaftGroups asks for the status, which RocketMQ does not have. So nothing is
// written there if the two addresses were swapped.
func (r *run) findRaftGroups(ctx context.Context) error {
	status, err := r.Target.Status(ctx)
	if err != nil {
		return fmt.Errorf("reach tminus: %w", err)
	}
	for _, b := range status.Brokers {
		switch {
		case b.Mode == transport.ModeRemoved || b.Waiting:
		case len(b.Addresses) == 0:
			return outcome.Mark(fmt.Errorf("tminus's broker %q is down, and may hold part of the import; start it first", b.Name), outcome.ErrUnavailable)
		default:
			r.raftGroups = append(r.raftGroups, &raftGroup{b, r.pool})
		}
	}
	if len(r.writable()) == 0 {
		return errors.New("no broker name of tminus takes sends; see tminus status")
	}
	// A user who may not import is told so once, and not for each topic.
	_, err = r.raftGroups[0].marks(ctx, transport.TemplateTopic)
	return err
}

func (r *run) writable() []*raftGroup {
	return slices.DeleteFunc(slices.Clone(r.raftGroups), func(g *raftGroup) bool { return g.Mode != transport.ModeWritable })
}

// marks returns none for a topic that does not exist.
func (g *raftGroup) marks(ctx context.Context, topic string) ([]transport.ImportMark, error) {
	marks, err := askRaftGroup[[]transport.ImportMark](ctx, g, remoting.RequestImportMarks, &remoting.TopicHeader{Topic: topic}, nil)
	if transport.CodeOf(err) == transport.ReplyNoTopic {
		return nil, nil
	}
	return marks, err
}

// ensureTopic creates a topic, or gives it more queues.
func (g *raftGroup) ensureTopic(ctx context.Context, topic string, queues int32) error {
	old, err := askRaftGroup[remoting.TopicConfig](ctx, g, remoting.RequestTopicConfig, &remoting.TopicHeader{Topic: topic}, nil)
	if err != nil && transport.CodeOf(err) != transport.ReplyNoTopic {
		return err
	}
	// A Raft group may describe a topic that only another has so far, so an existing one is put too.
	return g.change(ctx, remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{
		Topic: topic, ReadQueues: queues, WriteQueues: queues, Perm: transport.PermRead | transport.PermWrite,
		KeepQueues: old.ReadQueues >= queues, KeepPerm: true,
	}, nil)
}

// createGroups leaves alone a group that exists, since an operator may have changed it.
func (r *run) createGroups(ctx context.Context) error {
	groups := map[string]remoting.GroupConfig{}
	for _, b := range slices.Backward(r.brokers) {
		maps.Copy(groups, b.Groups)
		for name, members := range b.Consumers {
			if members.Model == transport.ModelBroadcasting {
				r.note("The group %s is a broadcast. Its members keep their own offsets, which mean nothing in tminus; delete those files.", name)
			}
		}
	}
	for _, g := range r.raftGroups {
		existing, err := askRaftGroup[remoting.GroupList](ctx, g, remoting.RequestGroupList, nil, nil)
		if err != nil {
			return err
		}
		missing := maps.Clone(groups)
		maps.DeleteFunc(missing, func(name string, _ remoting.GroupConfig) bool { return existing.Groups[name].Name != "" })
		err = each(ctx, slices.Collect(maps.Values(missing)), func(ctx context.Context, config remoting.GroupConfig) error {
			return r.tolerate(ctx, "the group "+config.Name, r.createGroup(ctx, g, config))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) createGroup(ctx context.Context, g *raftGroup, config remoting.GroupConfig) error {
	if !config.Enabled {
		config.Reason = "it was switched off in RocketMQ"
		r.note("The group %s is switched off, as it is in RocketMQ.", config.Name)
	}
	if err := transport.CheckGroup(config.Name); err != nil || r.DryRun {
		return err
	}
	return g.change(ctx, remoting.RequestUpdateGroup, nil, remoting.EncodeBody(config))
}
