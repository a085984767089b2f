package sandbox

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// lastID makes names and subnets unique among the parallel tests of a process.
var lastID atomic.Int32

// Network is a switch that connects hosts to each other and to the test process.
type Network struct {
	subnet    int32
	hosts     []*Host
	addresses int // how many have been given out
}

// Host is a network namespace with one address.
type Host struct {
	IP        string
	namespace string // the file that keeps it alive
	port      string // of the switch
}

// NewNetwork makes a network without hosts. The caller must close it.
func NewNetwork() (*Network, error) {
	if errOutside != nil {
		return nil, errOutside
	}
	n := &Network{subnet: lastID.Add(1)}
	return n, runAll(
		[]string{"ip", "link", "add", n.bridge(), "up", "type", "bridge"},
		[]string{"ip", "address", "add", n.OwnIP() + "/24", "dev", n.bridge()},
	)
}

func (n *Network) bridge() string { return fmt.Sprintf("net%d", n.subnet) }

func (n *Network) ip(host int) string {
	return fmt.Sprintf("10.%d.%d.%d", n.subnet/256, n.subnet%256, host)
}

// OwnIP returns the address at which the hosts reach the test process.
func (n *Network) OwnIP() string { return n.ip(254) }

// NewIP returns an address that no host of the network has had.
func (n *Network) NewIP() string {
	n.addresses++
	return n.ip(n.addresses)
}

// AddHost plugs in a host, which is kept in a new file at path.
func (n *Network) AddHost(path string) (*Host, error) {
	h := &Host{IP: n.NewIP(), namespace: path}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	n.hosts = append(n.hosts, h)
	h.port = fmt.Sprintf("%sp%d", n.bridge(), len(n.hosts))
	return h, runAll(
		[]string{"unshare", "--net=" + path, "true"},
		[]string{"ip", "link", "add", h.port, "up", "master", n.bridge(), "type", "veth", "peer", "name", "eth0", "netns", path},
		h.Command("ip", "address", "add", h.IP+"/24", "dev", "eth0"),
		h.Command("ip", "link", "set", "eth0", "up"),
		h.Command("ip", "link", "set", "lo", "up"),
	)
}

// Close removes the network and its hosts.
func (n *Network) Close() error {
	errs := []error{run("ip", "link", "delete", n.bridge())}
	for _, h := range n.hosts {
		errs = append(errs, run("umount", h.namespace), os.Remove(h.namespace))
	}
	return errors.Join(errs...)
}

// Command returns a command line that runs line on the host.
func (h *Host) Command(line ...string) []string {
	return slices.Concat([]string{"nsenter", "--net=" + h.namespace}, line)
}

// Move gives the host another address. Its open connections are not told.
func (h *Host) Move(ip string) error {
	old := h.IP
	h.IP = ip
	return runAll(
		h.Command("ip", "address", "delete", old+"/24", "dev", "eth0"),
		h.Command("ip", "address", "add", ip+"/24", "dev", "eth0"),
	)
}

// Throttle limits the rate at which the switch sends to the host. Packets queue
// up for as long as queue, and are dropped beyond that.
func (h *Host) Throttle(bitsPerSecond int, queue time.Duration) error {
	return run("tc", "qdisc", "replace", "dev", h.port, "root", "tbf",
		"rate", strconv.Itoa(bitsPerSecond), "burst", "16kb", "latency", fmt.Sprintf("%dms", queue.Milliseconds()))
}

// Filter silently drops some of a host's packets. Filters are independent of
// each other, so faults can overlap.
type Filter struct {
	host  *Host
	table string
}

// DropFrom drops what the given hosts send to the given ports of h, over TCP
// and UDP. Connections that h makes to those hosts still work.
func (h *Host) DropFrom(sources []*Host, ports ...int) (*Filter, error) {
	var ips, numbers []string
	for _, source := range sources {
		ips = append(ips, source.IP)
	}
	for _, port := range ports {
		numbers = append(numbers, strconv.Itoa(port))
	}
	return h.drop("input", fmt.Sprintf("ip saddr { %s } meta l4proto { tcp, udp } th dport { %s }",
		strings.Join(ips, ", "), strings.Join(numbers, ", ")))
}

// DropLarge drops the packets of over 1,000 bytes that come to a TCP port of h,
// as a path with a wrong MTU does. Heartbeats pass, and large entries do not.
func (h *Host) DropLarge(port int) (*Filter, error) {
	return h.drop("input", fmt.Sprintf("tcp dport %d ip length > 1000", port))
}

// DropReplies drops the data that h sends from a TCP port. Handshakes and bare
// acknowledgements pass, so requests keep arriving.
func (h *Host) DropReplies(port int) (*Filter, error) {
	const longestBareSegment = 80 // bytes of IP and TCP headers with every option
	return h.drop("output", fmt.Sprintf("tcp sport %d ip length > %d", port, longestBareSegment))
}

func (h *Host) drop(hook, match string) (*Filter, error) {
	f := &Filter{host: h, table: fmt.Sprintf("fault%d", lastID.Add(1))}
	return f, run(h.Command("nft", fmt.Sprintf("table ip %s { chain packets { type filter hook %s priority 0; %s counter drop; }; }",
		f.table, hook, match))...)
}

var counter = regexp.MustCompile(`counter packets (\d+)`)

// Dropped counts the packets that the filter has dropped.
func (f *Filter) Dropped() (int, error) {
	listing, err := output(f.host.Command("nft", "list", "table", "ip", f.table)...)
	if err != nil {
		return 0, err
	}
	match := counter.FindSubmatch(listing)
	if match == nil {
		return 0, fmt.Errorf("nft lists no counter in %s", listing)
	}
	return strconv.Atoi(string(match[1]))
}

// Remove lets the packets through again.
func (f *Filter) Remove() error {
	return run(f.host.Command("nft", "delete", "table", "ip", f.table)...)
}

func runAll(lines ...[]string) error {
	for _, line := range lines {
		if err := run(line...); err != nil {
			return err
		}
	}
	return nil
}
