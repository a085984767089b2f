package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/broker"
)

// issued is the output of "tminus certs".
type issued struct {
	Dir     string    `json:"dir"`
	Hosts   []string  `json:"hosts"`
	Expires time.Time `json:"expires"`
}

func newCertsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "certs [flags] DIR",
		Short: "Make or renew a cluster's certificates and keys",
		Long: `Make a cluster's certificates and keys in DIR:

  ca.crt              its own authority, for nodes and clients to trust
  ca.key              issues certificates; keep it off the nodes
  node.crt, node.key  what every node shows
  gossip.key          encrypts gossip
  admin.secret        the secret of the user admin

Run again, it renews node.crt, adds any new hosts to it, and changes no other file.
Running nodes take up a node.crt that is copied over their own.`,
		Example: `  tminus certs certs --host node1,node2,node3
  tminus serve --certs certs --admin-secret-file certs/admin.secret --tls-cert certs/node.crt --tls-key certs/node.key`,
		Args: takes("DIR"),
	}
	hosts := cmd.Flags().StringSlice("host", nil, "each `NAME,...` or IP address by which clients reach a node")
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		result := issued{Dir: args[0]}
		if result.Hosts, result.Expires, err = broker.MakeCerts(args[0], *hosts); err != nil {
			return err
		}
		return confirm(cmd, result, "%s has the cluster's keys; node.crt is for %s, until %s",
			args[0], strings.Join(result.Hosts, ", "), result.Expires.Format(time.DateOnly))
	}
	return cmd
}
