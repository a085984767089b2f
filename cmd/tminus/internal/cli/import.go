package cli

import (
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func newImportCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "import",
		Short: "Copy messages, groups and users from RocketMQ",
		Example: `  tminus import rocketmq --from namesrv1:9876 --dry-run
  tminus import users conf/plain_acl.yml`,
	}, newImportRocketMQCommand, newImportUsersCommand)
}

// sourceFlags say where RocketMQ is, and who reads it.
type sourceFlags struct {
	nameServers      serverFlag
	user, secretFile string
	tls              bool
	tlsAuthority     string
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	f, flags := new(sourceFlags), cmd.Flags()
	flags.StringVar(&f.nameServers.list, "from", "", "RocketMQ's name servers, as `HOST:PORT,...`")
	flags.StringVar(&f.user, "from-user", "", "the access `KEY` of an admin of RocketMQ, if it has ACL")
	flags.StringVar(&f.secretFile, "from-secret-file", "", "a `FILE` with that admin's secret key; or set $TMINUS_FROM_SECRET to the key itself")
	flags.BoolVar(&f.tls, "from-tls", false, "reach RocketMQ by TLS, and trust the system's authorities")
	flags.StringVar(&f.tlsAuthority, "from-tls-ca", "", "reach RocketMQ by TLS, and trust only the authority in `FILE`")
	return f
}

// open returns RocketMQ's cluster. The caller closes it.
func (f *sourceFlags) open() (_ *source.Cluster, err error) {
	addresses := f.nameServers.addresses()
	if len(addresses) == 0 {
		return nil, usagef("give RocketMQ's name servers with --from, as HOST:PORT")
	}
	for _, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return nil, usagef("--from: %.100q is not HOST:PORT, such as namesrv1:9876", address)
		}
	}
	dialer := remoting.Dialer{Credentials: remoting.Credentials{User: f.user, Secret: transport.Secret(os.Getenv("TMINUS_FROM_SECRET"))}}
	if f.secretFile != "" {
		if dialer.Credentials.Secret, err = transport.LoadSecret(f.secretFile); err != nil {
			return nil, usagef("--from-secret-file: %w", err)
		}
	}
	if (f.user == "") != (dialer.Credentials.Secret == "") {
		return nil, usagef("--from-user and its secret go together: give --from-secret-file, or set TMINUS_FROM_SECRET")
	}
	if dialer.TLS, err = trusting(f.tls, "--from-tls-ca", f.tlsAuthority); err != nil {
		return nil, err
	}
	return source.Open(addresses, dialer), nil
}
