package remoting

import (
	"strings"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// RocketMQ's tools can list users and their rights. They cannot change them: their
// requests carry secrets in the clear, and rules that have no counterpart here.

func listAccounts(r *request, h *wire.AccountFilterHeader) {
	call(r, core.ListUsers, core.None{}, func(r *request, list core.UserList) {
		accounts := []wire.Account{}
		for _, u := range list.Users {
			account := wire.Account{Name: u.Name, Type: "Normal", Status: "enable"}
			if u.Admin {
				account.Type = "Super"
			}
			if strings.Contains(u.Name, h.Name) {
				accounts = append(accounts, account)
			}
		}
		asJSON(r, accounts)
	})
}

func listACLs(r *request, h *wire.ACLFilterHeader) {
	call(r, core.ListUsers, core.None{}, func(r *request, list core.UserList) {
		acls := []wire.ACL{}
		for _, u := range list.Users {
			subject, entries := "User:"+u.Name, entriesOf(u.Rights, h.Resource)
			if strings.Contains(subject, h.Subject) && len(entries) > 0 {
				acls = append(acls, wire.ACL{Subject: subject, Policies: []wire.ACLPolicy{{Type: "Custom", Entries: entries}}})
			}
		}
		asJSON(r, acls)
	})
}

func entriesOf(rights transport.Rights, filter string) (entries []wire.ACLEntry) {
	allow := func(kind string, patterns []string, actions ...string) {
		for _, pattern := range patterns {
			if resource := kind + ":" + pattern; strings.Contains(resource, filter) {
				entries = append(entries, wire.ACLEntry{Resource: resource, Actions: actions, SourceIPs: []string{}, Decision: "Allow"})
			}
		}
	}
	allow("Topic", rights.Send, "Pub")
	allow("Topic", rights.Consume, "Sub")
	allow("Group", rights.Groups, "Sub")
	allow("Topic", rights.AdminTopics, "All")
	allow("Group", rights.AdminGroups, "All")
	if rights.Monitor {
		allow("Cluster", []string{"*"}, "Get", "List")
	}
	return entries
}
