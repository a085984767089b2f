package damage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWrongOrMissingDataIsDamage(t *testing.T) {
	ofFile := func(errno syscall.Errno) error { return &fs.PathError{Op: "open", Path: "raft.db", Err: errno} }
	for _, err := range []error{errors.New("it fails its checksum"), io.EOF, ofFile(syscall.ENOENT)} {
		assert.False(t, Is(err), "before it is marked: %v", err)
		assert.True(t, Is(fmt.Errorf("read: %w", Mark(err))), err)
		assert.ErrorIs(t, Mark(err), err)
	}
	for _, errno := range []syscall.Errno{syscall.EIO, syscall.ENOSPC, syscall.EMFILE, syscall.ENFILE, syscall.EACCES, syscall.EROFS, syscall.ENOMEM} {
		assert.False(t, Is(Mark(ofFile(errno))), errno)
	}
	assert.NoError(t, Mark(nil))
}
