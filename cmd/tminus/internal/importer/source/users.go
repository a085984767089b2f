package source

import (
	"context"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/acl"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Accounts returns the users of RocketMQ 5's own ACL, with their policies.
func (b *Broker) Accounts(ctx context.Context) ([]acl.Account, error) {
	users, err := ask[[]acl.User](ctx, b, remoting.RequestListAccounts, nil)
	if err != nil {
		return nil, b.explain("list the users", err)
	}
	policies, err := ask[[]acl.Policies](ctx, b, remoting.RequestListACLs, nil)
	if err != nil {
		return nil, b.explain("list the policies", err)
	}
	return acl.FromPolicies(users, policies), nil
}
