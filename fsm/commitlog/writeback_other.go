//go:build !linux

package commitlog

import "os"

// startWriteback has no portable form.
func startWriteback(*os.File, int64, int64) {}
