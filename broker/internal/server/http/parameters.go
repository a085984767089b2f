package http

import (
	"cmp"
	"strconv"

	"github.com/tminusmq/tminus/transport"
)

// How many items a page of a list has, unless the request says, and at most.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

func (r *request) limit() (int, error) {
	text := cmp.Or(r.FormValue("limit"), strconv.Itoa(defaultLimit))
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 || limit > maxLimit {
		return 0, invalid("limit is %.20q; it must be a whole number from 1 to %d", text, maxLimit)
	}
	return limit, nil
}

func (r *request) topicName() (string, error) { return r.name("topic", transport.CheckTopic) }
func (r *request) groupName() (string, error) { return r.name("group", transport.CheckGroup) }

// name tells a name that is malformed from one that is merely unknown.
func (r *request) name(wildcard string, check func(string) error) (string, error) {
	name := r.PathValue(wildcard)
	if err := check(name); err != nil {
		return "", invalid("%v", err)
	}
	return name, nil
}
