// Package broker runs one tminus node: a RocketMQ name server and broker in one,
// a replica of the Raft group, and an HTTP server with metrics and a console.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/broker/internal/server"
	"github.com/tminusmq/tminus/broker/internal/server/grpc"
	"github.com/tminusmq/tminus/broker/internal/server/http"
	"github.com/tminusmq/tminus/broker/internal/server/remoting"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/raftnode"
)

// handOverTimeout is how long a stopping leader waits for another to take over.
const handOverTimeout = 3 * time.Second

// ErrRestart is wrapped by the error of a fatal log entry if the node can repair
// itself when it is started again.
var ErrRestart = raftnode.ErrRestart

// Run runs a node until ctx ends. It then hands over leadership if it has it,
// answers the requests that are under way, and stops.
func Run(ctx context.Context, config Config) (err error) {
	file, clusterConfig, err := config.resolve()
	if err != nil {
		return err
	}
	if err := filelimit.Current().Check(); err != nil {
		return err
	}
	logger := clusterConfig.Logger
	keys, err := loadKeys(&file, &clusterConfig)
	if err != nil {
		return err
	}
	if err := checkExposure(ctx, &file, logger); err != nil {
		return err
	}
	node, err := cluster.OpenOrRefill(ctx, clusterConfig)
	if errors.Is(err, context.Canceled) {
		return nil // stopped while it waited for a refill
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	locks := cluster.NewLockWatch(node)
	guard, err := newGuard(node, locks, &file, keys)
	if err != nil {
		return err
	}

	clients, err := new(net.ListenConfig).Listen(ctx, "tcp", clusterConfig.Listen.At(cluster.PortClient))
	if err != nil {
		return fmt.Errorf("listen for clients: %w", err)
	}
	operators, err := new(net.ListenConfig).Listen(ctx, "tcp", clusterConfig.Listen.At(cluster.PortHTTP))
	if err != nil {
		return errors.Join(fmt.Errorf("listen for HTTP: %w", err), clients.Close())
	}
	clientPorts := []net.Listener{clients}
	if file.VIPChannel {
		clientPorts = append(clientPorts, listenForVIP(ctx, clusterConfig)...)
	}
	logger.Info("started", zap.String("node", node.Replica().ID()), zap.Stringer("clients", clients.Addr()),
		zap.Stringer("http", operators.Addr()), zap.String("data", config.DataDir))

	meter := metrics.New(node, clusterConfig.Dir)
	rules := core.New(node.Replica().State(), clusterNode{node}, file, guard, meter, logger)
	forwarder := forward.New(forward.Config{
		Core: rules, NodeID: node.Replica().ID(), Locked: guard.AlwaysLocked(), Measure: meter.Begin, Logger: logger,
		Leader: node.LeaderOf, Dial: clusterNode{node}.dialRelay,
	})
	sdks := grpc.New(grpc.Config{
		Core: rules, Forwarder: forwarder, Guard: guard, Ready: node.Ready, Brokers: node.Brokers, Cluster: node.Info,
		MaxBodyBytes: int(file.MaxMessageBytes), Logger: logger,
	})
	stock := remoting.Config{
		BrokerName: file.BrokerName, Core: rules, Forwarder: forwarder, Guard: guard, Ready: node.Ready, Cluster: node.Info, Logger: logger,
	}
	if file.StandbyRoute {
		stock.Standby = node.Standby
	}
	port := server.Port{
		TLS: cmp.Or(keys.forClients(), keys.selfSigned), RequireTLS: keys.public != nil, Logger: logger, GRPC: sdks, Remoting: remoting.New(stock),
	}
	site := http.Server{
		BrokerName: file.BrokerName, Node: clusterNode{node}, Core: rules, Forwarder: forwarder, Guard: guard, Metrics: meter.Handler(logger),
		TLS: keys.forClients(), Hosts: append(ownNames(clusterConfig), config.HTTPHosts...), Logger: logger,
	}

	// The parts outlive ctx, and stop in the reverse of the order they start in.
	defer start(ctx, keys.follow)()
	defer start(ctx, locks.Run)()
	defer start(ctx, func(ctx context.Context) {
		node.Run(ctx, func(term *raftnode.Term) { rules.Lead(termLog{term, node}) })
	})()
	defer start(ctx, rules.Run)()
	defer start(ctx, func(ctx context.Context) { forwarder.Serve(ctx, node.Replica().Listener(raftnode.ServiceRelay)) })()
	defer start(ctx, func(ctx context.Context) {
		defer start(ctx, func(context.Context) { sdks.Run(ctx) })() // it closes the connections that the port waits for
		port.Serve(ctx, clientPorts...)
	})()
	defer start(ctx, func(ctx context.Context) { site.Serve(ctx, operators) })()

	<-ctx.Done()
	logger.Info("stopping")
	handing, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverTimeout)
	defer cancel()
	node.StepDown(handing)
	return nil
}

// start runs a part in the background until stop, which waits for it.
func start(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var part sync.WaitGroup
	part.Go(func() { run(ctx) })
	return func() {
		cancel()
		part.Wait()
	}
}
