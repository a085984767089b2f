package cli

import (
	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/cmd/tminus/internal/benchcmd"
)

func newBenchCommand() *cobra.Command {
	var servers *serverFlag
	cmd := benchcmd.New(func() []string { return servers.addresses() }, dialerFrom)
	servers = addServerFlag(cmd)
	return cmd
}
