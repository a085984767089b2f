package importer

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/acl"
	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
)

// UserOutcome says what became of an account.
type UserOutcome string

// The outcomes. In a dry run, added means that it would be.
const (
	UserAdded      UserOutcome = "added"
	UserExists     UserOutcome = "exists" // and was left as it is
	UserNotCarried UserOutcome = "not carried"
)

// UserReport describes an account, without its secret.
type UserReport struct {
	Name    string           `json:"name"`
	Outcome UserOutcome      `json:"outcome"`
	Rights  transport.Rights `json:"rights"`
	Notes   []string         `json:"notes,omitempty"`
}

// ReadAccounts returns the accounts of all brokers of RocketMQ 5, each of which has its own.
func ReadAccounts(ctx context.Context, from *source.Cluster) (accounts []acl.Account, _ error) {
	brokers, err := from.Brokers(ctx)
	if err != nil {
		return nil, err
	}
	for _, b := range brokers {
		own, err := b.Accounts(ctx)
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, own...)
	}
	return accounts, nil
}

// AddUsers adds a user for each account that tminus has none for. Of accounts with
// one name the first counts, as it does in RocketMQ's files.
func AddUsers(ctx context.Context, target *client.Client, accounts []acl.Account, dryRun bool) (reports []UserReport, _ error) {
	known, err := knownNames(ctx, target)
	if err != nil {
		return nil, err
	}
	existing, err := target.Users(ctx)
	if err != nil {
		return nil, err
	}
	for i, account := range accounts {
		named := func(a acl.Account) bool { return a.Name == account.Name }
		if slices.ContainsFunc(accounts[:i], named) {
			continue
		}
		user, notes, err := account.User(known)
		report := UserReport{Name: account.Name, Outcome: UserAdded, Rights: user.Rights, Notes: notes}
		if slices.ContainsFunc(accounts[i:], func(a acl.Account) bool { return named(a) && !reflect.DeepEqual(a, account) }) {
			report.Notes = append(report.Notes, "It is defined more than once, in different ways; the first counts.")
		}
		if old, exists := findUser(existing, account.Name); exists {
			report, err = UserReport{Name: old.Name, Outcome: UserExists, Rights: old.Rights}, nil
		} else if err == nil && !dryRun {
			err = target.PutUser(ctx, user)
		}
		if ctx.Err() != nil || errors.Is(err, client.ErrUnavailable) || errors.Is(err, client.ErrUnknown) {
			return reports, errors.Join(err, ctx.Err())
		}
		if err != nil {
			report = UserReport{Name: account.Name, Outcome: UserNotCarried, Notes: []string{err.Error()}}
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// findUser finds a user that every broker name has. One that some lack was being added when a run stopped.
func findUser(byBroker map[string][]transport.User, name string) (user transport.User, exists bool) {
	for users := range maps.Values(byBroker) {
		i := slices.IndexFunc(users, func(u transport.User) bool { return u.Name == name })
		if i < 0 {
			return transport.User{}, false
		}
		user, exists = users[i], true
	}
	return user, exists
}

func knownNames(ctx context.Context, target *client.Client) (known acl.Names, _ error) {
	topics, err := target.Topics(ctx)
	if err != nil {
		return known, err
	}
	for _, t := range topics {
		known.Topics = append(known.Topics, t.Name)
	}
	groups, err := target.Groups(ctx)
	for _, g := range groups {
		known.Groups = append(known.Groups, g.Name)
	}
	return known, err
}
