// Command compare measures tminus beside RocketMQ and NATS on one machine, and
// writes the figures of docs/performance.md, which describes the method.
//
// It is a module of its own, so that the peers' libraries stay out of the
// product's go.mod. Run it in its directory, or with "make bench".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/bench/compare/internal/host"
	"github.com/tminusmq/tminus/bench/compare/internal/record"
	"github.com/tminusmq/tminus/bench/compare/internal/report"
	"github.com/tminusmq/tminus/bench/compare/internal/system"
	"github.com/tminusmq/tminus/transport/remoting"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// site is where all commands work.
type site struct {
	tools system.Tools
	out   string // takes the records and the report
	log   io.Writer
}

func newCommand() *cobra.Command {
	s := new(site)
	var binaryHeaders bool
	root := &cobra.Command{
		Use:          "compare",
		Short:        "Measure tminus beside RocketMQ and NATS",
		SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			s.log = cmd.ErrOrStderr()
			if binaryHeaders {
				s.tools.Form = remoting.FormBinary
			}
			return s.resolve()
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&s.tools.Root, "root", "../..", "the repository")
	flags.StringVar(&s.out, "out", "", "takes the results, and the brokers' data while they run (default ROOT/out/bench)")
	flags.StringVar(&s.tools.TminusBinary, "tminus", "", "a binary to measure, in place of a build of the repository")
	flags.StringArrayVar(&s.tools.TminusConf, "tminus-conf", nil, "one more `key=value` for tminus's broker.conf")
	flags.StringArrayVar(&s.tools.RocketMQConf, "rocketmq-conf", nil, "one more `key=value` for RocketMQ's broker.conf")
	flags.BoolVar(&binaryHeaders, "binary-headers", false, "send tminus and RocketMQ binary headers; stock clients send JSON")
	root.AddCommand(newPeersCommand(s), newSDKCommand(s), newGrowthCommand(s), newSteadyCommand(s), newReportCommand(s))
	return root
}

func (s *site) resolve() (err error) {
	if s.tools.Root, err = filepath.Abs(s.tools.Root); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(s.tools.Root, "cmd", "tminus")); err != nil {
		return fmt.Errorf("%s is not tminus's repository; run this in bench/compare, or give --root", s.tools.Root)
	}
	s.tools.Bin = filepath.Join(s.tools.Root, "bin", "compare")
	if s.out == "" {
		s.out = filepath.Join(s.tools.Root, "out", "bench")
	}
	if s.out, err = filepath.Abs(s.out); err != nil {
		return err
	}
	return os.MkdirAll(s.out, 0o750)
}

func (s *site) logf(format string, args ...any) {
	fmt.Fprintln(s.log, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// withDirectory lends work an empty directory for the brokers' data.
func (s *site) withDirectory(work func(dir string, setting record.Setting) error) error {
	dir, err := os.MkdirTemp(s.out, "data-")
	if err != nil {
		return err
	}
	syscall.Sync()
	machine, err := host.Describe()
	if err == nil {
		err = work(dir, record.Setting{Taken: time.Now(), Machine: machine})
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// writeReport reports all the records that there are, not only the newest.
func (s *site) writeReport(w io.Writer) (report.Report, error) {
	all, err := record.Load(s.out)
	if err != nil {
		return report.Report{}, err
	}
	r := report.New(all)
	if r.Text == "" {
		return r, fmt.Errorf("%s holds no results; measure something first", s.out)
	}
	fmt.Fprint(w, r.Text)
	return r, r.Write(s.out)
}

func newReportCommand(s *site) *cobra.Command {
	var publish bool
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Write the report again from the results that are kept",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := s.writeReport(cmd.OutOrStdout())
			if err != nil || !publish {
				return err
			}
			return r.Publish(filepath.Join(s.tools.Root, "docs", "performance.md"))
		},
	}
	cmd.Flags().BoolVar(&publish, "publish", false, "also put the figures and the chart into docs/performance.md")
	return cmd
}
