package webhook

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// These tests give the guard text. Nothing is dialled.

func TestTheGuardJudgesAnAddressInAnySpelling(t *testing.T) {
	for address, cause := range map[string]string{
		"169.254.0.1:80":          "link-local",
		"169.254.255.255:443":     "link-local",
		"[::ffff:169.254.0.1]:80": "link-local",
		"[64:ff9b::a9fe:1]:80":    "link-local",
		"[fe80::1]:80":            "link-local",
		"[fe80::1%eth0]:80":       "link-local",
		"[febf::1]:80":            "link-local",
		"0.0.0.0:80":              "one host",
		"[::]:80":                 "one host",
		"224.0.0.1:80":            "one host",
		"[ff02::1]:80":            "one host",
		"unresolved.invalid:80":   "not an IP address",
	} {
		assert.ErrorContains(t, guardDial("tcp", address, nil), cause, address)
	}
	for _, address := range metadataAddresses {
		assert.ErrorContains(t, checkAddress(address), "metadata")
	}
	for _, address := range []string{"127.0.0.1:80", "[::1]:80", "10.0.0.1:80", "192.0.2.1:443", "[2001:db8::1]:443", "[64:ff9b::c000:201]:80"} {
		assert.NoError(t, guardDial("tcp", address, nil))
	}
}

func TestAURLIsRefusedEarlyOnlyForALiteralAddress(t *testing.T) {
	assert.ErrorContains(t, CheckURL("http://169.254.0.1/hook"), "link-local")
	assert.ErrorContains(t, CheckURL("http://user@[fe80::1%25eth0]:8080/hook"), "link-local")
	assert.NoError(t, CheckURL("https://hooks.invalid/169.254.0.1"))
}
