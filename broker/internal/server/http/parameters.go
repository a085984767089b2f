package http

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/transport"
)

// How many items a page of a list has, unless the request says, and at most.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// checkingParameters refuses a query that has any but the known parameters. To ignore
// a misspelt filter would return everything.
func checkingParameters(known []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := checkParameters(known, r.URL.RawQuery); err != nil {
			fail(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func checkParameters(known []string, query string) error {
	given, err := url.ParseQuery(query)
	if err != nil {
		return invalid("the query is malformed: %.100v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return invalid("there is no parameter %.40q; this route takes %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
		if len(given[name]) > 1 {
			return invalid("the parameter %s is repeated; give it once", name)
		}
	}
	return nil
}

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
