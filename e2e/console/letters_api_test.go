package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

func (s scene) testLettersInBulk(t *testing.T) {
	const group = "/api/groups/bulky"
	const resend, remove = group + "/dead-letters/resend", group + "/dead-letters/delete"
	decoded[struct{}](t, s.post(t, group+"/policy", `{"fifo": false}`))
	var ids []string
	for range 6 {
		ids = append(ids, s.send(t, transport.DeadLetterPrefix+"bulky", "x").ID)
	}
	changes := func(r reply, want string, waiting int64) {
		t.Helper()
		require.JSONEq(t, want, r.body)
		assert.Equal(t, waiting, decoded[transport.GroupReport](t, s.get(t, group)).DeadLetters)
	}
	changes(s.post(t, resend, `{"ids": [%q, %q, "nothing"]}`, ids[0], ids[3]), `{"count": 2, "notFound": ["nothing"]}`, 4)
	changes(s.post(t, resend, `{"ids": [%q]}`, ids[0]), `{"count": 0, "notFound": []}`, 4)
	changes(s.post(t, remove, `{"ids": [%q, %q]}`, ids[0], ids[1]), `{"count": 2, "notFound": []}`, 3)
	changes(s.post(t, resend, `{"all": true}`), `{"count": 3, "notFound": []}`, 0)
	changes(s.post(t, remove, `{"all": true}`), `{"count": 4, "notFound": []}`, 0)

	for _, path := range []string{resend, remove} {
		s.post(t, path, `{}`).failed(t, http.StatusBadRequest, "invalid", "either")
		s.post(t, path, `{"all": true, "ids": ["x"]}`).failed(t, http.StatusBadRequest, "invalid", "either")
		s.post(t, path, `{"ids": [%s"x"]}`, strings.Repeat(`"x", `, 1000)).failed(t, http.StatusBadRequest, "invalid", "at most 1000")
		s.post(t, strings.Replace(path, "bulky", "nobody", 1), `{"all": true}`).failed(t, http.StatusNotFound, "not_found", "nobody")
	}
}
