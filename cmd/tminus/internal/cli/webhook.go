package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func newWebhookCommand() *cobra.Command {
	return newParentCommand(&cobra.Command{
		Use:   "webhook",
		Short: "Have a topic's messages posted to a URL",
		Long: `Make a consumer group an HTTP target. "tminus group show" shows its webhook, and
"tminus group policy" sets its retries. Only an admin may set or remove one.`,
		Example: "  tminus webhook set notify orders https://shop.example/hook",
	}, newWebhookSetCommand, newWebhookRemoveCommand)
}

// webhookSet has the secret only if the command made it up.
type webhookSet struct {
	done
	Secret string `json:"secret,omitempty"`
}

func newWebhookSetCommand(servers *serverFlag) *cobra.Command {
	var secretFile string
	var concurrency int
	timeout := durationFlag(transport.DefaultWebhookTimeout)
	cmd := &cobra.Command{
		Use:   "set [flags] GROUP TOPIC URL",
		Short: "Post each message of a topic to a URL, as a consumer group",
		Long: `Post each message of TOPIC to URL, signed as the Standard Webhooks specification
says. This creates GROUP, or replaces all of its webhook.

Without --signing-secret-file it makes up a new secret, and prints it once.`,
		Example: `  tminus webhook set notify orders https://shop.example/hook
  tminus webhook set notify orders https://shop.example/v2 --signing-secret-file hook.secret`,
		Args: takes("GROUP", "TOPIC", "URL"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) (err error) {
			if timeout == 0 || concurrency == 0 {
				return usagef("--request-timeout and --concurrency must be more than 0")
			}
			webhook := transport.Webhook{Topic: args[1], URL: args[2], Timeout: time.Duration(timeout), Concurrency: concurrency}
			result := webhookSet{done: done{"set", args[0]}}
			if !cmd.Flag("signing-secret-file").Changed {
				webhook.Secret = transport.NewWebhookSecret()
				result.Secret = string(webhook.Secret)
			} else if webhook.Secret, err = transport.LoadSecret(secretFile); err != nil {
				return usagef("--signing-secret-file: %w", err)
			}
			if err := c.SetWebhook(ctx, args[0], webhook); err != nil {
				return err
			}
			return show(cmd, result, func(p *page, set webhookSet) {
				p.field("group", args[0])
				p.field("webhook", describeWebhook(webhook.Report()))
				if set.Secret != "" {
					p.field("secret", set.Secret)
				}
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&secretFile, "signing-secret-file", "", "take the secret, which begins with whsec_, from `FILE`")
	flags.Var(&timeout, "request-timeout", "how long the target has to answer")
	flags.IntVar(&concurrency, "concurrency", transport.DefaultWebhookConcurrency, "post up to `N` messages at once from each Raft group")
	return cmd
}

func describeWebhook(w transport.WebhookReport) string {
	return fmt.Sprintf("%s to %s, %d at once, within %s", w.Topic, w.Origin, w.Concurrency, time.Duration(w.TimeoutMillis)*time.Millisecond)
}

func newWebhookRemoveCommand(servers *serverFlag) *cobra.Command {
	return &cobra.Command{
		Use:     "remove [flags] GROUP",
		Short:   "Stop posting a group's messages",
		Long:    `Stop posting a group's messages. They are kept for it until "tminus group delete".`,
		Example: "  tminus webhook remove notify",
		Args:    takes("GROUP"),
		RunE: servers.run(func(ctx context.Context, c *client.Client, cmd *cobra.Command, args []string) error {
			if err := c.RemoveWebhook(ctx, args[0]); err != nil {
				return err
			}
			return confirm(cmd, done{"removed", args[0]}, "group %s has no webhook", args[0])
		}),
	}
}
