package system

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// releasedCommit is version 1.
const releasedCommit = "7a556db"

// ofRelease returns the tools with the release in place of tminus.
func (t Tools) ofRelease() Tools {
	t.TminusBinary = filepath.Join(t.Bin, "tminus-"+releasedCommit)
	return t
}

func buildRelease(ctx context.Context, tools Tools) (err error) {
	dir, err := os.MkdirTemp("", "tminus-"+releasedCommit+"-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	archive := filepath.Join(dir, "source.tar")
	if _, err := output(ctx, tools.Root, nil, "git", "archive", "--output", archive, releasedCommit); err != nil {
		return fmt.Errorf("the release is built from the repository's history: %w", err)
	}
	if _, err := output(ctx, dir, nil, "tar", "-xf", archive); err != nil {
		return err
	}
	_, err = output(ctx, dir, []string{"CGO_ENABLED=0"}, "go", "build", "-buildvcs=false", "-o", tools.ofRelease().TminusBinary, "./cmd/tminus")
	return err
}

func startRelease(ctx context.Context, tools Tools, dir string) (*Cluster, error) {
	c, err := startTminus(ctx, tools.ofRelease(), dir)
	if err == nil {
		c.Version = releasedCommit
	}
	return c, err
}
