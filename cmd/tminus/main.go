// Command tminus runs a broker node, and talks to a cluster of them.
//
// "tminus --help" lists the exit codes.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/tminusmq/tminus/cmd/tminus/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop. A second one ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx))
}
