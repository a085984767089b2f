package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

// syncTimeout is for a request for each user.
const syncTimeout = 5 * time.Minute

const rightsHelp = `A PATTERN is a name in which * stands for any run of characters; put it in quotes.
A consumer needs both --consume and --group. A group's retry and dead-letter topics
go with the group.`

func newUserCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "user",
		Short: "Manage who may use the cluster",
		Long: `Manage who may use the cluster. A user's name and secret are RocketMQ's access key
and secret key. Once there is a user, or nodes have --admin-secret-file, only users
are served. Each change reaches every broker name; one that is down adopts it when it
is back.`,
		Example: `  tminus user add shop --send 'orders*' --consume 'orders*' --group 'shop-*'
  tminus user list --user admin --secret-file certs/admin.secret`,
	}, newUserListCommand, newUserAddCommand, newUserSetCommand, newUserRemoveCommand, newUserSyncCommand, newUserUnlockCommand)
}

// listedUser is a user as the first broker name that has it does.
type listedUser struct {
	transport.User
	Differs []string `json:"differs,omitempty"` // the broker names that lack it, or give it other rights
}

func listUsers(ctx context.Context, c *client.Client) ([]listedUser, error) {
	byBroker, err := c.Users(ctx)
	brokers, byName := slices.Sorted(maps.Keys(byBroker)), map[string]transport.User{}
	for _, broker := range slices.Backward(brokers) {
		for _, user := range byBroker[broker] {
			byName[user.Name] = user
		}
	}
	var users []listedUser
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		users = append(users, listedUser{byName[name], slices.DeleteFunc(slices.Clone(brokers), func(broker string) bool {
			return slices.ContainsFunc(byBroker[broker], func(u transport.User) bool { return reflect.DeepEqual(u, byName[name]) })
		})})
	}
	return users, err
}

var errNoUser = fmt.Errorf(`user %w; "tminus user list" lists them`, client.ErrNotFound)

// findUser goes by the broker names that are up, and returns those that are not.
func findUser(ctx context.Context, c *client.Client, name string) (_ transport.User, down []string, _ error) {
	users, err := listUsers(client.AllowPartial(ctx, func(broker string) { down = append(down, broker) }), c)
	if err != nil {
		return transport.User{}, nil, err
	}
	if i := slices.IndexFunc(users, func(u listedUser) bool { return u.Name == name }); i >= 0 {
		return users[i].User, down, nil
	}
	return transport.User{}, down, fmt.Errorf("%.70q: %w", name, errNoUser)
}

// noteDown tells of the broker names that a change has not reached, unless it has failed.
func noteDown(cmd *cobra.Command, down []string, failure error) error {
	if failure == nil && len(down) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "out of touch, and to adopt this change when back: %s\n", printable(strings.Join(down, ", ")))
	}
	return failure
}

func newUserListCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "list [flags]",
		Short:   "List the users and their rights",
		Long:    "List the users and their rights. The admin of --admin-secret-file is not among them.",
		Example: "  tminus user list",
		Args:    takes(),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
			users, err := listUsers(ctx, c)
			if err != nil {
				return err
			}
			return showAll(cmd, users, describeUsers)
		}),
	}
}

func describeUsers(p *page, users []listedUser) {
	joined := func(patterns []string) string { return strings.Join(patterns, ",") }
	p.row("USER", "CLUSTER", "SEND", "CONSUME", "GROUPS", "ADMIN TOPICS", "ADMIN GROUPS")
	for _, u := range users {
		var whole string
		if u.Admin {
			whole = "admin"
		} else if u.Monitor {
			whole = "monitor"
		}
		p.row(u.Name, whole, joined(u.Send), joined(u.Consume), joined(u.Groups), joined(u.AdminTopics), joined(u.AdminGroups))
	}
	for _, u := range users {
		if len(u.Differs) > 0 {
			p.line(`warning: %s is missing or has other rights in %s; if that lasts, see "tminus user sync"`, u.Name, joined(u.Differs))
		}
	}
}

// userFlags describe a user, or a change to one.
type userFlags struct {
	rights     transport.Rights
	secretFile string
}

// patternFlags ties each flag that takes patterns to its place in some rights.
func patternFlags(r *transport.Rights) map[string]*[]string {
	return map[string]*[]string{
		"send": &r.Send, "consume": &r.Consume, "group": &r.Groups, "admin-topic": &r.AdminTopics, "admin-group": &r.AdminGroups,
	}
}

func addUserFlags(cmd *cobra.Command) *userFlags {
	f, flags := new(userFlags), cmd.Flags()
	usage := map[string]string{
		"send":        "may send to, and cancel and move in, the topics `PATTERN,...`",
		"consume":     "may read the topics `PATTERN,...`",
		"group":       "may read as the groups `PATTERN,...`",
		"admin-topic": "may use, create and delete the topics `PATTERN,...`",
		"admin-group": "may use, reset, switch and delete the groups `PATTERN,...`",
	}
	for name, patterns := range patternFlags(&f.rights) {
		flags.StringSliceVar(patterns, name, nil, usage[name])
	}
	flags.BoolVar(&f.rights.Monitor, "monitor", false, "may see all lists, figures and metrics, but no message's body")
	flags.BoolVar(&f.rights.Admin, "admin", false, "may do everything")
	flags.StringVar(&f.secretFile, "new-secret-file", "", "take the user's secret from `FILE`")
	return f
}

// put changes in a user what the flags name, and stores it. A secret that it
// makes up is printed, even if the outcome is unknown: it may be the only way in.
func (f *userFlags) put(ctx context.Context, c *client.Client, cmd *cobra.Command, user transport.User, makeSecret bool) (err error) {
	for name, patterns := range patternFlags(&user.Rights) {
		if cmd.Flags().Changed(name) {
			*patterns = *patternFlags(&f.rights)[name]
		}
	}
	if cmd.Flags().Changed("monitor") {
		user.Monitor = f.rights.Monitor
	}
	if cmd.Flags().Changed("admin") {
		user.Admin = f.rights.Admin
	}
	shown := user
	if cmd.Flags().Changed("new-secret-file") {
		if user.Secret, err = transport.LoadSecret(f.secretFile); err != nil {
			return usagef("--new-secret-file: %w", err)
		}
	} else if makeSecret {
		user.Secret = transport.Secret(rand.Text())
		shown = user
	}
	err = c.PutUser(ctx, user)
	switch {
	case shown.Secret != "" && (err == nil || errors.Is(err, client.ErrUnknown)):
		return errors.Join(err, confirm(cmd, shown, "%s", string(shown.Secret)))
	case err != nil:
		return err
	}
	return confirm(cmd, shown, "set the user %s", user.Name)
}

func newUserAddCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add [flags] NAME",
		Short: "Add a user, and print its secret",
		Long: `Add a user. Unless --new-secret-file gives one, it makes up a secret and prints it,
this once. On an open cluster the first user must be an admin, and locks it.

` + rightsHelp,
		Example: `  tminus user add shop --send 'orders*' --consume 'orders*' --group 'shop-*'
  tminus user add prometheus --monitor --new-secret-file prometheus.secret`,
		Args: takes("NAME"),
	}
	flags := addUserFlags(cmd)
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		_, down, err := findUser(ctx, c, args[0])
		if err == nil {
			return fmt.Errorf(`the user %q exists; "tminus user set" changes it`, args[0])
		} else if !errors.Is(err, errNoUser) {
			return err
		}
		return noteDown(cmd, down, flags.put(ctx, c, cmd, transport.User{Name: args[0]}, true))
	})
	return cmd
}

func newUserSetCommand(servers *serverFlag) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set [flags] NAME",
		Short: "Change a user's rights or secret",
		Long: `Change a user's rights or secret, at once. Each flag replaces that right, and the
others stay. An empty list takes a right away.

` + rightsHelp,
		Example: `  tminus user set shop --send orders,refunds --consume=
  tminus user set shop --new-secret`,
		Args: takes("NAME"),
	}
	flags := addUserFlags(cmd)
	makeSecret := cmd.Flags().Bool("new-secret", false, "make up a new secret, and print it")
	cmd.MarkFlagsMutuallyExclusive("new-secret", "new-secret-file")
	cmd.RunE = servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
		user, down, err := findUser(ctx, c, args[0])
		if err != nil {
			return err
		}
		return noteDown(cmd, down, flags.put(ctx, c, cmd, user, *makeSecret))
	})
	return cmd
}

func newUserRemoveCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "remove [flags] NAME",
		Short: "Remove a user",
		Long: `Remove a user, at once, also from connections that are open. The cluster stays
locked, so the last admin can go only if the nodes have --admin-secret-file.`,
		Example: "  tminus user remove shop",
		Args:    takes("NAME"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			_, down, err := findUser(ctx, c, args[0])
			mayBeInDown := errors.Is(err, errNoUser) && len(down) > 0
			if err != nil && !mayBeInDown {
				return err
			}
			if err := noteDown(cmd, down, c.DeleteUser(ctx, args[0])); err != nil {
				return err
			}
			return confirm(cmd, done{"removed", args[0]}, "removed the user %s", args[0])
		}),
	}
}

func newUserSyncCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "sync [flags] BROKER",
		Short: "Give every broker name the users of one",
		Long: `Give every broker name the users of BROKER, with their secrets and rights, and
remove any others. Broker names agree by themselves, so this is only for differences
that they had before the upgrade from version 1. "tminus user list" warns of those.`,
		Example: "  tminus user sync broker-a",
		Args:    takes("BROKER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return servers.callWithin(cmd, syncTimeout, func(ctx context.Context, c *client.Client) error {
				if err := c.SyncUsers(ctx, args[0]); err != nil {
					return err
				}
				return confirm(cmd, done{"synced", args[0]}, "every broker name has the users of %s", args[0])
			})
		},
	}
}

func newUserUnlockCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:   "unlock [flags]",
		Short: "Remove every user, and let anyone do anything",
		Long: `Remove every user, and let anyone do anything. Nothing else opens a cluster that has
been locked. It is refused while nodes have --admin-secret-file or aclEnable.`,
		Example: "  tminus user unlock",
		Args:    takes(),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, _ []string) error {
			if err := c.Unlock(ctx); err != nil {
				return err
			}
			return confirm(cmd, done{"unlocked", "cluster"}, "the cluster has no users, and is open to anyone")
		}),
	}
}
