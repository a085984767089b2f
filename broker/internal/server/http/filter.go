package http

import (
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/internal/millis"
)

// filter picks pending messages. Its fields are pointers to tell one that is left out from
// one that is empty, as an unset variable leaves it. That must not widen a selection.
type filter struct {
	Key       *string `json:"key"`
	KeyPrefix *string `json:"keyPrefix"`
	Tag       *string `json:"tag"`
	From      *string `json:"from"`
	Until     *string `json:"until"`
}

// filter reads one from the parameters, where an empty one is left out, as in a form.
func (r *request) filter() filter {
	given := func(name string) *string {
		if text := r.FormValue(name); text != "" {
			return &text
		}
		return nil
	}
	return filter{given("key"), given("keyPrefix"), given("tag"), given("from"), given("until")}
}

func (f filter) parse() (parsed core.Filter, err error) {
	var from, until string
	for _, field := range []struct {
		name        string
		given, text *string
	}{
		{"key", f.Key, &parsed.Key}, {"keyPrefix", f.KeyPrefix, &parsed.KeyPrefix}, {"tag", f.Tag, &parsed.Tag},
		{"from", f.From, &from}, {"until", f.Until, &until},
	} {
		if field.given == nil {
			continue
		}
		if *field.given == "" {
			return parsed, invalid("%s is empty; give it a value, or leave it out", field.name)
		}
		*field.text = *field.given
	}
	if parsed.FromMillis, err = parseBound("from", from); err != nil {
		return parsed, err
	}
	parsed.UntilMillis, err = parseBound("until", until)
	return parsed, err
}

// parseBound returns an end of a range of due times, which is 0 only if there is none.
func parseBound(name, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0, invalid(`%s is %.40q; it must be a time such as "2030-01-02T15:04:05Z"`, name, text)
	}
	return max(millis.Ceil(t), 1), nil
}
