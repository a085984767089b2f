package cli

import (
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/compose"
)

// sendOptions returns what an envelope asks for, in the client's terms.
func sendOptions(e compose.Envelope) ([]client.SendOption, error) {
	m, err := e.Message(nil, parseLocalTime)
	if err != nil {
		return nil, err
	}
	options := []client.SendOption{client.Tag(m.Tag), client.Keys(m.Keys...), client.OrderKey(m.OrderKey), client.IdempotencyKey(m.IdempotencyKey)}
	for name, value := range m.Properties {
		options = append(options, client.Property(name, value))
	}
	if m.Replace != nil {
		options = append(options, client.Replace(*m.Replace))
	}
	switch {
	case m.Level != nil:
		options = append(options, client.Level(*m.Level))
	case m.After != nil:
		options = append(options, client.After(*m.After))
	case m.At != nil:
		options = append(options, client.At(*m.At))
	}
	return options, nil
}

// isPast reports whether an envelope names a time that has passed.
func isPast(e compose.Envelope) bool {
	if e.At == "" {
		return false
	}
	m, err := e.Message(nil, parseLocalTime)
	return err == nil && m.At != nil && m.At.Before(time.Now())
}

func parseLocalTime(text string) (time.Time, error) { return parseTime(text, time.Local) }
