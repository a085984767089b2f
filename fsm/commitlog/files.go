package commitlog

import (
	"errors"
	"os"
	"slices"
	"sync"
)

// fileCache keeps the segments that were read last open, up to a limit.
type fileCache struct {
	limit int

	mu       sync.Mutex
	released sync.Cond
	open     []*cachedFile // the most recently used comes last
}

type cachedFile struct {
	*os.File
	users int
}

func newFileCache(limit int) *fileCache {
	c := &fileCache{limit: limit}
	c.released.L = &c.mu
	return c
}

// with lends use a file that is open for reading. It waits while the limit is
// taken up by files in use.
func (c *fileCache) with(name string, use func(*os.File) error) error {
	file, err := c.acquire(name)
	if err != nil {
		return err
	}
	defer c.release(file)
	return use(file.File)
}

func (c *fileCache) acquire(name string) (*cachedFile, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if file := c.take(func(f *cachedFile) bool { return f.Name() == name }); file != nil {
			return c.lend(file), nil
		}
		if len(c.open) < c.limit {
			file, err := os.Open(name)
			if err != nil {
				return nil, err
			}
			return c.lend(&cachedFile{File: file}), nil
		}
		if idle := c.take(func(f *cachedFile) bool { return f.users == 0 }); idle == nil {
			c.released.Wait()
		} else if err := idle.Close(); err != nil {
			return nil, err
		}
	}
}

// take removes the least recently used file that matches, if there is one.
func (c *fileCache) take(matches func(*cachedFile) bool) *cachedFile {
	i := slices.IndexFunc(c.open, matches)
	if i < 0 {
		return nil
	}
	file := c.open[i]
	c.open = slices.Delete(c.open, i, i+1)
	return file
}

func (c *fileCache) lend(file *cachedFile) *cachedFile {
	file.users++
	c.open = append(c.open, file)
	return file
}

func (c *fileCache) release(file *cachedFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file.users--
	c.released.Broadcast()
}

// evict closes a file that nobody uses, if it is open.
func (c *fileCache) evict(name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.released.Broadcast()
	if file := c.take(func(f *cachedFile) bool { return f.Name() == name }); file != nil {
		return file.Close()
	}
	return nil
}

func (c *fileCache) close() (err error) {
	for _, file := range c.open {
		err = errors.Join(err, file.Close())
	}
	return err
}
