package config

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
)

func needsOf(t *testing.T, sources Sources) (needs []Need) {
	f := load(t, sources)
	assert.Empty(t, f.Unknown)
	for _, d := range f.Demands() {
		needs = append(needs, d.Need)
	}
	return needs
}

func TestWhichValuesAskForProtection(t *testing.T) {
	for line, want := range map[string][]Need{
		"aclEnable=true":                      {NeedUsers},
		"aclEnable=yes":                       {NeedUsers},
		"aclEnable=true # on":                 {NeedUsers},
		"ACLEnabled=TRUE":                     {NeedUsers},
		"authorizationEnabled=true":           {NeedUsers},
		"autoCreateSubscriptionGroup=false":   {NeedUsers},
		"tls.server.mode=enforcing":           {NeedClientTLS},
		"tls.server.certPath=/a.pem":          {NeedClientTLS},
		"tls.client.authServer=true":          {NeedPeerTLS},
		"tls.server.need.client.auth=require": {NeedUnsupported},
		"brokerPermission=4":                  {NeedUnsupported},
		"configBlackList=a;fileReservedTime":  {NeedUnsupported},

		"aclEnable=False":                  nil,
		"aclEnable=":                       nil,
		"autoCreateSubscriptionGroup=true": nil,
		"tls.server.mode=permissive":       nil,
		"tls.client.certPath=/a.pem":       nil,
		"brokerPermission=6":               nil,
		"configBlackList=brokerConfigPath": nil,
		"authenticationProvider=a.B":       nil,
	} {
		assert.Equal(t, want, needsOf(t, Sources{Path: saved(t, line)}), line)
	}
}

func TestAnySourceCanAskForProtectionAndALaterOneTakeItBack(t *testing.T) {
	assert.Equal(t, []Need{NeedUsers}, needsOf(t, Sources{Environment: []string{"TMINUS_ACL_ENABLE=true"}}))
	assert.Equal(t, []Need{NeedClientTLS}, needsOf(t, Sources{Environment: []string{"TMINUS_TLS_SERVER_MODE=enforcing"}}))
	assert.Equal(t, []Need{NeedUsers}, needsOf(t, Sources{Flags: []command.Setting{{Name: "aclEnable", Value: "true"}}}))
	assert.Empty(t, needsOf(t, Sources{Path: saved(t, "aclEnable=true"), Flags: []command.Setting{{Name: "aclEnable", Value: "false"}}}))
	assert.Empty(t, needsOf(t, Sources{Environment: []string{"TMINUS_TLS=true", "TMINUS_TLS_CA=ca.crt", "TMINUS_USER=a"}}), "those are a client's")
}

func TestTheManualHasEveryKeyThatAsksForProtection(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	require.NoError(t, err)
	for _, p := range protections {
		assert.Contains(t, string(manual), "`"+p.key)
	}
}

func TestOnlyASlipGetsAHint(t *testing.T) {
	for text, want := range map[string]string{
		"messagedelaylevel": "messageDelayLevel", "fileReserveTime": "fileReservedTime", "brokreName": "brokerName", "cert": "certs",
		"litePullMessageEnable": "", "transactionCheckMaxTimeInMs": "", "maxFilterMessageSize": "", "clusterName": "", "port": "",
	} {
		meant, _ := likelyMeant(text, keys())
		assert.Equal(t, want, meant, text)
	}
}
