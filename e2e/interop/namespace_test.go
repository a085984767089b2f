//go:build interop

package interop

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tminus "github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// Such a consumer gives up by a plain send, which names the topic without its namespace.
func TestAnOrderlyConsumerInANamespaceMakesDeadLettersAsAUser(t *testing.T) {
	keys := rig.MakeKeys(t)
	cluster := rig.Start(t, rig.Options{Nodes: 1, Customize: func(n *rig.Node) {
		n.Args, n.Dialer.Credentials = []string{"--admin-secret-file", keys.File("admin.secret")}, keys.Admin.Credentials
	}})
	admin, err := tminus.New(cluster.Addrs(), tminus.WithCredentials(keys.Admin.Credentials.User, string(keys.Admin.Credentials.Secret)))
	require.NoError(t, err)
	t.Cleanup(admin.Close)

	for _, namespace := range []string{"client4", "client5"} { // each is named after its Maven module
		t.Run(namespace, func(t *testing.T) {
			t.Parallel()
			const secret, messages = "not-a-secret", 2 // the second shows that the queue goes on
			topic, group := namespace+"%orders", namespace+"%billing"
			rights := transport.Rights{Consume: []string{topic}, Groups: []string{group}}
			require.NoError(t, admin.PutUser(t.Context(), transport.User{Name: namespace, Secret: secret, Rights: rights}))
			require.NoError(t, admin.CreateTopic(t.Context(), topic, 1))
			for range messages {
				_, err := admin.Send(t.Context(), topic, []byte("poison"))
				require.NoError(t, err)
			}

			consumer := driver.Launch(t, "env", slices.Concat(
				[]string{driver.AccessKeyVariable + "=" + namespace, driver.SecretKeyVariable + "=" + secret},
				javaCommand(t, namespace, "tminus.interop.NamespacedOrderly"),
				[]string{cluster.NameServers(), namespace, "billing", "orders"},
			)...)
			err := rig.Until(t.Context(), func(ctx context.Context) error {
				page, err := admin.DeadLetters(ctx, group, "", 10)
				if err != nil || len(page.Letters) < messages {
					return fmt.Errorf("%d dead letters so far: %w", len(page.Letters), err)
				}
				assert.Equal(t, topic, page.Letters[0].Topic)
				return nil
			})
			require.NoError(t, err, consumer.Log())
		})
	}
}
