package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/internal/textfile"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// addAccessFlags gives cmd, and the commands under it, the flags that say who is
// calling and how. No flag takes a secret, since any process can read another's arguments.
func addAccessFlags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.PersistentFlags()
	flags.String("user", "", "the `NAME` to sign requests as; $TMINUS_USER sets the default")
	flags.String("secret-file", "", "a `FILE` with the user's secret; or set $TMINUS_SECRET_FILE, or $TMINUS_SECRET to the secret itself")
	flags.Bool("tls", false, "use TLS, and trust the system's authorities; $TMINUS_TLS sets the default")
	flags.String("tls-ca", "", "use TLS, and trust only the authority in `FILE`; $TMINUS_TLS_CA sets the default")
	return cmd
}

// dialerOf reads the flags of [addAccessFlags], and the files that they name.
func dialerOf(cmd *cobra.Command) (d remoting.Dialer, err error) {
	if err := checkNotEmpty(cmd, "user", "secret-file", "tls-ca"); err != nil {
		return d, usageError{err}
	}
	value := func(flag, variable string) string {
		if f := cmd.Flag(flag); f.Changed {
			return f.Value.String()
		}
		return os.Getenv(variable)
	}
	if d.Credentials, err = credentialsOf(value("user", "TMINUS_USER"), value("secret-file", "TMINUS_SECRET_FILE")); err != nil {
		return d, err
	}
	d.TLS, err = tlsOf(value("tls", "TMINUS_TLS"), value("tls-ca", "TMINUS_TLS_CA"))
	return d, err
}

func credentialsOf(user, secretFile string) (c remoting.Credentials, err error) {
	c = remoting.Credentials{User: user, Secret: transport.Secret(os.Getenv("TMINUS_SECRET"))}
	if secretFile != "" {
		if c.Secret, err = transport.LoadSecret(secretFile); err != nil {
			return c, usagef("--secret-file: %w", err)
		}
	}
	switch {
	case c.User != "" && c.Secret == "":
		return c, usagef("--user needs a secret: give --secret-file, or set TMINUS_SECRET")
	case c.User == "" && c.Secret != "":
		return c, usagef("a secret is given, but no user: give --user, or set TMINUS_USER")
	}
	return c, nil
}

func tlsOf(wanted, authorityFile string) (*tls.Config, error) {
	on, err := strconv.ParseBool(cmp.Or(wanted, "false"))
	if err != nil {
		return nil, usagef("TMINUS_TLS is %.40q, which is not true or false", wanted)
	}
	return trusting(on, "--tls-ca", authorityFile)
}

// trusting returns nil unless TLS is on, or a flag names an authority's file.
func trusting(on bool, flag, authorityFile string) (*tls.Config, error) {
	switch {
	case authorityFile == "" && on:
		return new(tls.Config), nil
	case authorityFile == "":
		return nil, nil
	}
	trusted := x509.NewCertPool()
	text, err := textfile.Read(authorityFile)
	if err == nil && !trusted.AppendCertsFromPEM(text) {
		err = fmt.Errorf("%s holds no certificate in PEM", authorityFile)
	}
	if err != nil {
		return nil, usagef("%s: %w", flag, err)
	}
	return &tls.Config{RootCAs: trusted}, nil
}

type dialerKey struct{}

// attachDialer puts a command's dialer in its context. It reads each file once, so
// a secret can come from a pipe.
func attachDialer(cmd *cobra.Command) error {
	if _, done := cmd.Context().Value(dialerKey{}).(remoting.Dialer); done || cmd.Flag("secret-file") == nil {
		return nil
	}
	dialer, err := dialerOf(cmd)
	if err == nil {
		cmd.SetContext(context.WithValue(cmd.Context(), dialerKey{}, dialer))
	}
	return err
}

// dialerFrom returns how the running command connects.
func dialerFrom(ctx context.Context) remoting.Dialer {
	dialer, _ := ctx.Value(dialerKey{}).(remoting.Dialer)
	return dialer
}
