package cli

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
)

// maxAnswerBytes bounds what is read of the answer to a question.
const maxAnswerBytes = 64

func isTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) }

func addYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "do not ask, even on a terminal")
}

// isAttended reports whether a person is there to be asked. A script that redirects
// any of the three streams is not held up, even if it was started from a terminal.
func isAttended(cmd *cobra.Command) bool {
	return cmd.Flag("yes").Value.String() != "true" && isTerminal(os.Stdin) && isTerminal(os.Stdout) && isTerminal(os.Stderr)
}

// ask fails unless the answer is yes.
func ask(cmd *cobra.Command, question string) error {
	cmd.PrintErr(printable(question), " [y/N] ")
	answers := make(chan string, 1)
	go func() { // a read cannot be interrupted, and Ctrl-C must still end the command
		line, _ := bufio.NewReader(io.LimitReader(cmd.InOrStdin(), maxAnswerBytes)).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was changed; answer y, or give --yes")
}
