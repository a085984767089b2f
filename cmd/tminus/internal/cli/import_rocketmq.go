package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer"
	"github.com/tminusmq/tminus/internal/ctxtime"
)

const (
	importProgressInterval = 2 * time.Second
	importFollowInterval   = 500 * time.Millisecond
)

func newImportRocketMQCommand(servers *serverFlag) *cobra.Command {
	var options importer.Options
	var follow bool
	cmd := &cobra.Command{
		Use:   "rocketmq --from NAMESERVERS",
		Short: "Copy topics, groups and waiting messages from a running RocketMQ",
		Long: `Copy topics, groups with their offsets, unconsumed messages, dead letters, retries
and pending messages from a running RocketMQ, 4.9 or 5.x. RocketMQ is only read.

Repeat it at any time: it copies what is new, and doubles nothing. A topic's pending
messages stay behind while a group consumes that topic in RocketMQ.

It ends with a report on both sides, and exits with 1 if anything was not carried.`,
		Example: `  tminus import rocketmq --from namesrv1:9876 --dry-run
  tminus import rocketmq --from namesrv1:9876 --follow     # while the producers move`,
		Args: takes(),
	}
	from := addSourceFlags(cmd)
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "read and report, but change nothing")
	cmd.Flags().BoolVar(&follow, "follow", false, "after the report, go on copying what arrives, until interrupted")
	cmd.Flags().StringSliceVar(&options.Exclude, "exclude", nil, "leave out the topics that match these `PATTERNS`, in which * stands for any characters")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "follow")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		for _, pattern := range options.Exclude {
			if _, err := path.Match(pattern, ""); err != nil {
				return usagef("--exclude: %.130q is not a name with stars", pattern)
			}
		}
		if options.Source, err = from.open(); err != nil {
			return err
		}
		defer options.Source.Close()
		if options.Target, err = servers.connect(cmd); err != nil {
			return err
		}
		defer options.Target.Close()
		options.Dialer = dialerFrom(cmd.Context())
		i := importer.New(options)
		defer i.Close()
		return runImport(cmd, i, follow)
	}
	return cmd
}

func runImport(cmd *cobra.Command, i *importer.Importer, follow bool) error {
	report, err := runWithProgress(cmd, i, i.Run)
	if err != nil && cmd.Context().Err() != nil {
		return errors.New("interrupted; repeat the import to go on from here")
	}
	if err != nil {
		return fmt.Errorf("%v", err) //nolint:errorlint // whatever the cause, a repeat is safe, so the exit code is 1
	}
	if err := show(cmd, report, describeImport); err != nil {
		return err
	}
	if follow {
		followImport(cmd, i, report.Omissions)
	} else if len(report.Omissions) > 0 {
		return errors.New("not everything was carried; the report says what, and why")
	}
	return nil
}

func runWithProgress(cmd *cobra.Command, i *importer.Importer, run func(context.Context) (*importer.Report, error)) (*importer.Report, error) {
	running, stop := context.WithCancel(cmd.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctxtime.Sleep(running, importProgressInterval) {
			if read, total := i.Progress(); total > 0 {
				cmd.PrintErrf("read %d of %s\n", read, plural(total, "record"))
			}
		}
	}()
	defer func() {
		stop()
		<-stopped
	}()
	return run(cmd.Context())
}

// followImport outlasts an outage of either side, since messages wait for it meanwhile.
func followImport(cmd *cobra.Command, i *importer.Importer, known []importer.Omission) {
	ctx := cmd.Context()
	for ctxtime.Sleep(ctx, importFollowInterval) {
		report, err := runWithProgress(cmd, i, i.CatchUp)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			cmd.PrintErrf("tminus: %s; trying again\n", printable(err.Error()))
			continue
		}
		if total := report.Total(); total.Queued.Copied+total.Pending.Copied+total.Recalled > 0 {
			cmd.PrintErrf("%s copied %d queued and %d pending, and recalled %d\n",
				formatTime(time.Now()), total.Queued.Copied, total.Pending.Copied, total.Recalled)
		}
		for _, o := range report.Omissions {
			if !slices.Contains(known, o) {
				cmd.PrintErrf("not carried: %s: %s\n", printable(o.What), printable(o.Why))
			}
		}
		known = report.Omissions
	}
}
