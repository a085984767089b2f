package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tminusmq/tminus/fsm/command"
)

func text(v *string) func(string) error {
	return func(given string) error {
		*v = given
		return nil
	}
}

func path(v *string) func(string) error {
	return func(text string) error {
		*v = text
		if text == "" {
			return errors.New("it is empty; name a directory")
		}
		return nil
	}
}

// list also splits at semicolons, which RocketMQ's users write.
func list(v *[]string) func(string) error {
	return func(text string) error {
		*v = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
		return nil
	}
}

func name(v *string) func(string) error {
	return func(text string) error {
		// The stock Go client cuts routes apart by hand, and cannot read escapes.
		odd := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
		}
		if text == "" || len(text) > 64 || strings.ContainsFunc(text, odd) {
			return fmt.Errorf("%.80q is not 1 to 64 letters, digits, hyphens, underscores and dots", text)
		}
		*v = text
		return nil
	}
}

func number(v *int64, least, most int64) func(string) error {
	return func(text string) (err error) {
		if *v, err = strconv.ParseInt(text, 10, 64); err != nil || *v < least || *v > most {
			return fmt.Errorf("%.40q is not a whole number from %d to %d", text, least, most)
		}
		return nil
	}
}

func millis(v *time.Duration) func(string) error {
	return func(text string) error {
		var n int64
		err := number(&n, 1, command.MaxDelay.Milliseconds())(text)
		*v = time.Duration(n) * time.Millisecond
		return err
	}
}

func boolean(v *bool) func(string) error {
	return func(text string) (err error) {
		if *v, err = strconv.ParseBool(text); err != nil {
			return fmt.Errorf("%.40q is not true or false", text)
		}
		return nil
	}
}
