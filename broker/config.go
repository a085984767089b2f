package broker

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/config"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm/command"
)

// Config describes a node. Its fields are the flags of "tminus serve". One that is
// left empty is taken from Environment, or else from ConfFile, or else has its default.
type Config struct {
	DataDir string

	// Listen is HOST:PORT for clients. The next three ports are taken too: for
	// other nodes, for gossip and for HTTP.
	Listen string
	// Advertise is Listen as clients reach it, if that differs.
	Advertise string
	// AdvertisePeer is Listen as other nodes reach it. It defaults to Listen or,
	// if that is every interface, to Advertise.
	AdvertisePeer string

	// BrokerName is shared by the nodes of one Raft group. A cluster may have several.
	BrokerName string
	// Join lists the cluster's nodes. All nodes can be given the same list.
	Join []string
	// Expect is how many voters a new cluster waits for: by default, all in Join.
	Expect int

	// HTTPHosts are names by which the console may be opened, besides IP
	// addresses, localhost and the names in the addresses above.
	HTTPHosts []string

	// CertsDir is a directory as from [MakeCerts], by which nodes know each other.
	CertsDir string
	// AdminSecretFile holds the secret of the user "admin". With it, the node
	// checks every caller from its start.
	AdminSecretFile string
	// TLSCert and TLSKey are PEM files. With them, clients and HTTP must use TLS.
	TLSCert, TLSKey string
	// Insecure lets a node listen beyond loopback without CertsDir and AdminSecretFile.
	Insecure bool

	// Settings gives any key of broker.conf, as KEY=VALUE.
	Settings []string
	// Environment is as from os.Environ. Only names that start with TMINUS_ are read.
	Environment []string
	// ConfFile is the path of a broker.conf, if there is one.
	ConfFile string

	// Release names the program's build in "tminus status".
	Release string

	// Logger may be nil. A node that finds its disk failing or its files damaged
	// logs that at the fatal level, which ends the process. If the entry's error
	// wraps [ErrRestart], the node repairs itself when it is started again.
	Logger *zap.Logger
}

// resolve reads the other sources, and fills in the fields that were left empty.
func (c *Config) resolve() (file config.File, resolved cluster.Config, err error) {
	flags, err := c.flags()
	if err != nil {
		return file, resolved, err
	}
	if file, err = config.Load(config.Sources{Path: c.ConfFile, Environment: c.Environment, Flags: flags}); err != nil {
		return file, resolved, err
	}
	logger := cmp.Or(c.Logger, zap.NewNop())
	for _, why := range file.Unused {
		logger.Info("a key of RocketMQ's is not needed", zap.String("because", why))
	}
	for _, why := range file.Unknown {
		logger.Warn("ignoring a key", zap.String("because", why))
	}
	c.DataDir, c.Listen, c.Advertise, c.AdvertisePeer = file.DataDir, file.Listen, file.Advertise, file.AdvertisePeer
	c.Join, c.Expect, c.HTTPHosts = file.Join, int(file.Expect), file.HTTPHosts
	resolved = cluster.Config{
		Release:          c.Release,
		Dir:              file.DataDir,
		BrokerName:       file.BrokerName,
		ClusterName:      file.ClusterName,
		FileSettings:     file.Replicated,
		DiskReserveBytes: file.DiskReserveBytes,
		SnapshotBytes:    file.SnapshotBytes,
		TrailingBytes:    file.TrailingBytes,
		Logger:           logger,
	}
	return file, resolved, cmp.Or(resolveAddresses(&file, &resolved), resolveGroup(&file, &resolved))
}

func (c *Config) flags() (given []command.Setting, err error) {
	for _, pair := range c.Settings {
		key, value, isPair := strings.Cut(pair, "=")
		if !isPair {
			return nil, fmt.Errorf("--set %.60q is not KEY=VALUE", pair)
		}
		given = append(given, command.Setting{Name: strings.TrimSpace(key), Value: strings.TrimSpace(value)})
	}
	add := func(key, value string) {
		if value != "" {
			given = append(given, command.Setting{Name: key, Value: value})
		}
	}
	add("data", c.DataDir)
	add("brokerName", c.BrokerName)
	add("listen", c.Listen)
	add("advertise", c.Advertise)
	add("advertisePeer", c.AdvertisePeer)
	add("join", strings.Join(c.Join, ","))
	add("httpHost", strings.Join(c.HTTPHosts, ","))
	add("certs", c.CertsDir)
	add("adminSecretFile", c.AdminSecretFile)
	add("tlsCert", c.TLSCert)
	add("tlsKey", c.TLSKey)
	if c.Insecure {
		add("insecure", "true")
	}
	if c.Expect != 0 {
		add("expect", strconv.Itoa(c.Expect))
	}
	return given, nil
}

func resolveAddresses(f *config.File, resolved *cluster.Config) (err error) {
	if resolved.Listen, err = cluster.ParseAddress(f.Listen); err != nil {
		return fmt.Errorf("%s: %w", f.Label("listen"), err)
	}
	advertise, peer := cmp.Or(f.Advertise, f.Listen), cmp.Or(f.AdvertisePeer, f.Listen)
	if resolved.Listen.IsWildcard() {
		peer = cmp.Or(f.AdvertisePeer, advertise)
	}
	if resolved.Advertise, err = parseReachable(f.Label("advertise"), advertise); err != nil {
		return err
	}
	resolved.AdvertisePeer, err = parseReachable(f.Label("advertisePeer"), peer)
	return err
}

func parseReachable(label, text string) (cluster.Address, error) {
	address, err := cluster.ParseAddress(strings.TrimSpace(text))
	if err != nil {
		return address, fmt.Errorf("%s: %w", label, err)
	}
	if address.IsWildcard() {
		return address, fmt.Errorf("%q means every interface, so others cannot connect to it; give %s a host that they can reach", text, label)
	}
	return address, nil
}

func resolveGroup(f *config.File, resolved *cluster.Config) error {
	for _, text := range f.Join {
		address, err := parseReachable(f.Label("join"), text)
		if err != nil {
			return err
		}
		if !slices.Contains(resolved.Join, address) {
			resolved.Join = append(resolved.Join, address)
		}
	}
	resolved.Expect = cmp.Or(int(f.Expect), len(resolved.Join), 1)
	if resolved.Expect > 1 && len(resolved.Join) == 0 {
		return fmt.Errorf("%s %d needs --join with the nodes' addresses", f.Label("expect"), f.Expect)
	}
	return nil
}

// ownNames returns the names that an operator has already given the nodes.
func ownNames(config cluster.Config) (names []string) {
	for _, address := range append([]cluster.Address{config.Listen, config.Advertise, config.AdvertisePeer}, config.Join...) {
		names = append(names, address.At(cluster.PortHTTP))
	}
	if machine, err := os.Hostname(); err == nil {
		names = append(names, machine)
	}
	return names
}
