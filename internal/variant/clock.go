package variant

import (
	"os"
	"time"
)

// ClockVariable names the file from which a [Skewable] node reads its skew.
const ClockVariable = "TMINUS_CLOCK_FILE"

// Skewable are the edits that let [SetSkew] step a node's wall clock. Time
// namespaces cannot do that, and libfaketime cannot reach into a Go program.
var Skewable = []Edit{
	{"cluster/wallclock.go", `import "time"`, `import ("os"; "time")`},
	{"cluster/wallclock.go", "func wallClock() time.Time", `
func wallClock() time.Time {
	text, _ := os.ReadFile(os.Getenv("` + ClockVariable + `"))
	skew, _ := time.ParseDuration(string(text))
	return trueWallClock().Add(skew)
}

func trueWallClock() time.Time`},
}

// SetSkew sets how far ahead the clock that reads file is, from now on.
func SetSkew(file string, skew time.Duration) error {
	if err := os.WriteFile(file+".new", []byte(skew.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
