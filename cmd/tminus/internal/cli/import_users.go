package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer"
	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/acl"
	"github.com/tminusmq/tminus/internal/textfile"
	"github.com/tminusmq/tminus/transport"
)

func newImportUsersCommand(servers *serverFlag) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "users {FILE... | --from NAMESERVERS}",
		Short: "Add RocketMQ's accounts as users, with their secrets and rights",
		Long: `Add RocketMQ's accounts as users, with their secrets and rights: from files in the form
of plain_acl.yml, or from a running RocketMQ 5 that has its own users and policies.

A user that exists is left as it is. Import the topics and groups first: tminus has no
rules that deny, so "all but these" becomes a list of those that exist.

It exits with 1 if an account was not carried.`,
		Example: `  tminus import users conf/plain_acl.yml conf/acl/*.yml --dry-run
  tminus import users --from namesrv1:9876 --from-user rocketmq --from-secret-file rocketmq.secret`,
	}
	from := addSourceFlags(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "read and report, but change nothing")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if (len(files) > 0) == cmd.Flag("from").Changed {
			return usagef("give either files in the form of plain_acl.yml, or --from")
		}
		if !dryRun && dialerFrom(cmd.Context()).Credentials.User == "" {
			return usagef("give an admin's --user: the first user would lock an open cluster, so start its nodes with --admin-secret-file")
		}
		accounts, err := readAccounts(cmd, files, from)
		if err != nil {
			return err
		}
		target, err := servers.connect(cmd)
		if err != nil {
			return err
		}
		defer target.Close()
		reports, err := importer.AddUsers(cmd.Context(), target, accounts, dryRun)
		if err != nil {
			return err
		}
		if err := showAll(cmd, reports, func(p *page, reports []importer.UserReport) { describeImportedUsers(p, reports, dryRun) }); err != nil {
			return err
		}
		if slices.ContainsFunc(reports, func(r importer.UserReport) bool { return r.Outcome == importer.UserNotCarried }) {
			return errors.New("not every account was carried; the report says which, and why")
		}
		return nil
	}
	return cmd
}

func readAccounts(cmd *cobra.Command, files []string, from *sourceFlags) (accounts []acl.Account, _ error) {
	if len(files) == 0 {
		cluster, err := from.open()
		if err != nil {
			return nil, err
		}
		defer cluster.Close()
		if accounts, err = importer.ReadAccounts(cmd.Context(), cluster); err != nil {
			return nil, fmt.Errorf("%w; for accounts in plain_acl.yml, give that file in place of --from", err)
		}
	}
	for _, file := range files {
		text, err := textfile.Read(file)
		if err != nil {
			return nil, err
		}
		own, notes, err := acl.FromPlain(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, note := range notes {
			cmd.PrintErrf("%s: %s\n", printable(file), printable(note))
		}
		accounts = append(accounts, own...)
	}
	if len(accounts) == 0 {
		return nil, errors.New("found no account; in a file, they are a list under the key accounts")
	}
	return accounts, nil
}

func describeImportedUsers(p *page, reports []importer.UserReport, dryRun bool) {
	if dryRun {
		p.line("Dry run: nothing was changed.")
		p.gap()
	}
	var users []listedUser
	for _, r := range reports {
		if r.Outcome != importer.UserNotCarried {
			users = append(users, listedUser{User: transport.User{Name: r.Name, Rights: r.Rights}})
		}
	}
	describeUsers(p, users)
	p.gap()
	for _, r := range reports {
		p.line("%s: %s", r.Name, r.Outcome)
		for _, note := range r.Notes {
			p.line("  %s", note)
		}
	}
}
