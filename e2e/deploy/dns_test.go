package deploy

import (
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
)

// zone is a DNS server whose answers change only when a test says so.
type zone struct {
	addresses sync.Map // by name, a []net.IP
}

func startZone(t *testing.T, ip string) *zone {
	socket, err := net.ListenPacket("udp", ip+":53")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, socket.Close()) })
	z := new(zone)
	go func() { _ = dns.ActivateAndServe(nil, socket, z) }() // until the socket is closed
	return z
}

func (z *zone) publish(name string, machines ...*machine) {
	var ips []net.IP
	for _, m := range machines {
		ips = append(ips, net.ParseIP(m.Host.IP))
	}
	z.addresses.Store(name, ips)
}

func (z *zone) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	question, reply := query.Question[0], new(dns.Msg).SetReply(query)
	reply.Authoritative = true
	ips, known := z.addresses.Load(strings.TrimSuffix(question.Name, "."))
	if !known {
		reply.Rcode = dns.RcodeNameError
	} else if question.Qtype == dns.TypeA {
		for _, ip := range ips.([]net.IP) {
			reply.Answer = append(reply.Answer, &dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: ip})
		}
	}
	_ = w.WriteMsg(reply) // the caller asks again
}
