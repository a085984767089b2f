package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/cluster"
)

// standardStream stands for standard input or output in the place of a file.
const standardStream = "-"

// saved is the output of "tminus backup".
type saved struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
}

func newBackupCommand() *cobra.Command {
	var servers *serverFlag
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running cluster's data to a file",
		Long: `Save all that the cluster has acknowledged so far: messages, pending ones too,
topics, offsets, settings, and users with their secrets. It comes from the HTTP
port of the first node that answers. FILE is replaced only by a complete backup.

If FILE is -, the backup goes to standard output, and the report to standard error.
It is whole only if the command exits with 0.`,
		Example: `  tminus backup --server node2:9876 orders.backup
  tminus backup - | gzip > orders.backup.gz`,
		Args: takes("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == standardStream && isTerminal(os.Stdout) {
				return usagef("a backup is not for a terminal; pipe or redirect it, or name a file")
			}
			stream, err := openBackup(cmd.Context(), servers.addresses())
			if err != nil {
				return err
			}
			var size int64
			name := args[0]
			if name == standardStream {
				size, err = io.Copy(cmd.OutOrStdout(), stream)
				name = "standard output"
				cmd.SetOut(cmd.ErrOrStderr())
			} else {
				size, err = replaceFile(name, stream)
			}
			if err := errors.Join(err, stream.Close()); err != nil {
				return err
			}
			return confirm(cmd, saved{args[0], size}, "saved %d bytes to %s", size, name)
		},
	}
	servers = addServerFlag(cmd)
	addJSONFlag(cmd)
	return cmd
}

func openBackup(ctx context.Context, servers []string) (io.ReadCloser, error) {
	failures := []error{errors.New("no node gave a backup")}
	for _, server := range servers {
		stream, err := openBackupFrom(ctx, server)
		if err == nil {
			return stream, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", server, err))
	}
	return nil, errors.Join(failures...)
}

func openBackupFrom(ctx context.Context, server string) (io.ReadCloser, error) {
	address, err := cluster.ParseAddress(server)
	if err != nil {
		return nil, err
	}
	dialer, scheme := dialerFrom(ctx), "http://"
	if dialer.TLS != nil {
		scheme = "https://"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+address.At(cluster.PortHTTP)+"/api/backup", nil)
	if err != nil {
		return nil, err
	}
	if c := dialer.Credentials; c.User != "" {
		request.SetBasicAuth(c.User, string(c.Secret))
	}
	request.Host = "localhost"                                                     // a node refuses names that it does not know, to protect browsers
	direct := http.Client{Transport: &http.Transport{TLSClientConfig: dialer.TLS}} // the cluster's data goes through no proxy
	response, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		reason, err := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return nil, errors.Join(fmt.Errorf("%s: %s", response.Status, reason), err, response.Body.Close())
	}
	return response.Body, nil
}

// replaceFile writes a file under another name, and renames it once it is whole.
func replaceFile(name string, content io.Reader) (size int64, err error) {
	draft, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*.tmp")
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(draft, content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), name)
	}
	return size, errors.Join(err, os.RemoveAll(draft.Name()))
}
