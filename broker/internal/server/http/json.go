package http

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"
)

const maxRequestBytes = 64 << 10

func decode[Body any](w http.ResponseWriter, r *http.Request, maxBytes int64) (body Body, err error) {
	// No browser, however old, lets another site send this type without asking us.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return body, refusal(http.StatusUnsupportedMediaType, codeInvalid, "the body must be JSON; send it with Content-Type: application/json")
	}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBytes))
	decoder.DisallowUnknownFields() // a misspelt field must not change what is done
	if err = decoder.Decode(&body); err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return body, nil
		} else if err == nil {
			err = errors.New("something follows the object")
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, refusal(http.StatusRequestEntityTooLarge, codeInvalid, "the body is over the limit of %d bytes", maxBytes)
	}
	return body, invalid("the body is not one JSON object of this route's fields: %.200v", err)
}

func respond[Reply any](w http.ResponseWriter, status int, reply Reply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // if the caller has gone, nobody is left to tell
}

// list makes sure that an empty list is [] in JSON, and not null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// inMillis gives a due time one form, whichever leader it is from.
func inMillis(due time.Time) time.Time { return time.UnixMilli(due.UnixMilli()) }
