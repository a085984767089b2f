package leader

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/broker/internal/access"
)

// The tests in e2e/security also find the codes that any node answers, and try each rule.
func TestEveryHandlerHasARule(t *testing.T) {
	for code := range handlers {
		_, fromClients := KindOf(code)
		assert.Equal(t, fromClients, access.HasRule(code), "request %d and the rules of package access", code)
	}
}
