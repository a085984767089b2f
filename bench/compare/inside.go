package main

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// withTminus lends work a new cluster of tminus. settings are lines of broker.conf.
func (s *site) withTminus(ctx context.Context, settings []string, work func(*rig.Cluster, record.Setting) error) error {
	tminus, err := system.Named(string(system.Tminus))
	if err == nil {
		err = tminus.Prepare(ctx, s.tools)
	}
	if err != nil {
		return err
	}
	return s.withDirectory(func(dir string, setting record.Setting) error {
		nodes, err := system.StartTminusNodes(ctx, s.tools, dir, settings...)
		if err != nil {
			return err
		}
		setting.Version = system.OfTminusNodes(ctx, s.tools, nodes).Version
		return errors.Join(work(nodes, setting), nodes.Close())
	})
}

func storedBytes(s transport.Status) int64 { return s.CommitLogBytes - s.TrimmedBytes }

var snapshotLine = regexp.MustCompile(`(?m)^(\S+)\s.*took a snapshot.*"took": "([^"]+)"`)

// snapshots reads from the nodes' logs the snapshots that ended within a span.
func snapshots(nodes *rig.Cluster, within record.Span) (spans []record.Span, err error) {
	for _, n := range nodes.Nodes {
		for _, match := range snapshotLine.FindAllStringSubmatch(n.Log(), -1) {
			end, endErr := time.Parse("2006-01-02T15:04:05.000Z0700", match[1])
			took, tookErr := time.ParseDuration(match[2])
			if err := errors.Join(endErr, tookErr); err != nil {
				return nil, err
			}
			if end.After(within.From) && end.Before(within.Until) {
				spans = append(spans, record.Span{From: end.Add(-took), Until: end})
			}
		}
	}
	return spans, nil
}
