package acl

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

var known = Names{Topics: []string{"%RETRY%billing", "invoices", "orders", "orders-eu", "secrets"}, Groups: []string{"audit", "billing"}}

func TestPlainFile(t *testing.T) {
	text, err := os.ReadFile("testdata/plain_acl.yml")
	require.NoError(t, err)
	accounts, notes, err := FromPlain(text)
	require.NoError(t, err)
	assert.Equal(t, []string{"Clients at 10.10.103.* needed no account (globalWhiteRemoteAddresses). In tminus they do."}, notes)
	require.Len(t, accounts, 2)

	shop, notes, err := accounts[0].User(known)
	require.NoError(t, err)
	assert.Equal(t, transport.User{Name: "shop-app", Secret: "12345678", Rights: transport.Rights{
		Send: []string{transport.TraceTopic, "orders"}, Consume: []string{"invoices", "orders"}, Groups: []string{"billing"},
	}}, shop)
	assert.Equal(t, []string{"It could consume as * except audit. It gets those that exist now, and no later ones."}, notes)

	operator, notes, err := accounts[1].User(known)
	require.NoError(t, err)
	assert.Equal(t, transport.User{Name: "operator", Secret: "p@ss: #word", Rights: transport.Rights{Admin: true}}, operator)
	assert.Contains(t, notes[0], "192.168.1.*")
}

func TestPlainAccounts(t *testing.T) {
	all := []string{"*"}
	for name, c := range map[string]struct {
		fields  string
		rights  transport.Rights
		mention string // in a note
		refusal string
	}{
		"no defaults deny":   {},
		"defaults":           {fields: "defaultTopicPerm: SUB|PUB, defaultGroupPerm: SUB, topicPerms: [orders=PUB|SUB]", rights: transport.Rights{Send: all, Consume: all, Groups: all}},
		"an exception":       {fields: "defaultTopicPerm: PUB, topicPerms: [secrets=SUB, later=PUB]", mention: "except secrets", rights: transport.Rights{Send: []string{"invoices", "later", "orders", "orders-eu"}, Consume: []string{"secrets"}}},
		"the last entry":     {fields: "topicPerms: [orders=PUB, orders=SUB]", rights: transport.Rights{Consume: []string{"orders"}}},
		"a repeated key":     {fields: "admin: true, admin: false"},
		"a quoted admin":     {fields: `admin: "True"`, rights: transport.Rights{Admin: true}},
		"an unknown perm":    {fields: "topicPerms: [orders=pub, invoices=PUB | SUB]", mention: `"pub" counts as DENY`},
		"a wildcard":         {fields: "topicPerms: [orders*=PUB]", mention: "no wildcards"},
		"a misspelt key":     {fields: "topicPerm: [orders=PUB]", mention: "topicPerm on line 1"},
		"a group's retries":  {fields: `topicPerms: ["%RETRY%billing=SUB", "%DLQ%billing=SUB"]`, mention: "goes with its group", rights: transport.Rights{Groups: []string{"billing"}}},
		"a group that sends": {fields: "groupPerms: [billing=PUB]"},
		"no permission":      {fields: "topicPerms: [orders]", refusal: "not NAME=PERMISSION"},
		"an octal secret":    {fields: "secretKey: 01234567", refusal: "put what its clients use in quotes"},
		"a quoted one":       {fields: `secretKey: "01234567"`},
		"no secret":          {fields: "secretKey: ", refusal: "no secretKey"},
		"a short secret":     {fields: "secretKey: abc", refusal: "7 to 256 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			accounts, _, err := FromPlain([]byte("accounts: [{accessKey: shop-app, secretKey: 12345678, " + c.fields + "}]"))
			require.NoError(t, err)
			user, notes, err := accounts[0].User(known)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			if !c.rights.Admin && !slices.Equal(c.rights.Send, all) {
				c.rights.Send = slices.Insert(c.rights.Send, 0, transport.TraceTopic)
			}
			assert.Equal(t, c.rights, user.Rights)
			assert.Equal(t, c.mention == "", len(notes) == 0, notes)
			assert.Contains(t, strings.Join(notes, " "), c.mention)
		})
	}
}

func TestPlainFileForms(t *testing.T) {
	accounts, _, err := FromPlain([]byte(`!!org.apache.rocketmq.acl.plain.PlainAccessData
accounts:
- &first !!org.apache.rocketmq.common.PlainAccessConfig {accessKey: shop-app, secretKey: &secret 12345678, defaultTopicPerm: PUB, topicPerms: null}
- {<<: *first, accessKey: shop-job, secretKey: *secret}
globalWhiteRemoteAddresses: []`))
	require.NoError(t, err)
	user, _, err := accounts[1].User(known)
	require.NoError(t, err)
	assert.Equal(t, transport.User{Name: "shop-job", Secret: "12345678", Rights: transport.Rights{Send: []string{"*"}}}, user)

	for text, cause := range map[string]string{
		"accounts:\n\t- accessKey: a": "line 2",
		"accounts: hunter22":          "line 1",
		"accounts: [{accesskey: a}]":  "account 1 has no accessKey",
	} {
		_, _, err := FromPlain([]byte(text))
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestPolicies(t *testing.T) {
	var policies []Policies
	require.NoError(t, json.Unmarshal([]byte(`[{"subject":"User:shop","policies":[
		{"policyType":"Default","entries":[{"resource":"Topic:invoices","actions":["Sub"],"decision":"Deny"}]},
		{"policyType":"Custom","entries":[
			{"resource":"Topic:*","actions":["Sub"],"decision":"Allow"},
			{"resource":"Topic:sec*","actions":["All"],"decision":"Deny"},
			{"resource":"Topic:orders*","actions":["Pub,Sub"],"decision":"Allow"},
			{"resource":"Topic:invoices","actions":["Pub"],"sourceIps":["10.0.0.0/8"],"decision":"Allow"},
			{"resource":"Group:shop-*","actions":["All"],"decision":"Allow"},
			{"resource":"Cluster:*","actions":["Get","List"],"decision":"Allow"}]}]}]`), &policies))
	accounts := FromPolicies([]User{
		{"shop", "12345678", "Normal", "enable"}, {"root", "12345678", "Super", "enable"}, {"gone", "12345678", "Super", "disable"},
	}, policies)

	_, _, err := accounts[0].User(known)
	require.ErrorContains(t, err, "disabled")
	root, _, err := accounts[1].User(known)
	require.NoError(t, err)
	assert.True(t, root.Admin)

	shop, notes, err := accounts[2].User(known)
	require.NoError(t, err)
	assert.Equal(t, transport.Rights{
		Send: []string{"orders*"}, Consume: []string{"invoices", "orders*"}, Groups: []string{"shop-*"}, AdminGroups: []string{"shop-*"}, Monitor: true,
	}, shop.Rights)
	require.Len(t, notes, 2)
	assert.Contains(t, notes[0], "10.0.0.0/8")
	assert.Contains(t, notes[1], "except sec*")
}
