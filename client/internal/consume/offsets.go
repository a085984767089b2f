package consume

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

var errNoOffset = errors.New("no offset is stored")

// offsetStore keeps, for each queue, the next offset to consume.
type offsetStore interface {
	// load returns errNoOffset if there is none. With fromLast it may instead
	// return where the queue ended when the group first subscribed.
	load(ctx context.Context, queue remoting.Queue, fromLast bool) (int64, error)
	save(ctx context.Context, queue remoting.Queue, offset int64) error
}

// brokerOffsets are the offsets that the members of a group share.
type brokerOffsets struct {
	session *link.Session
	group   string
}

func (b brokerOffsets) load(ctx context.Context, queue remoting.Queue, fromLast bool) (int64, error) {
	// What RocketMQ suggests is 0, which would replay the topic.
	isTminus, err := b.session.IsTminus(ctx, queue.Broker)
	if err != nil {
		return 0, err
	}
	header := remoting.QueryOffsetHeader{QueueHeader: queueHeader(queue), Group: b.group, StoredOnly: !fromLast || !isTminus}
	offset, err := askOffset(ctx, b.session, link.Request{Broker: queue.Broker, Frame: remoting.NewRequest(remoting.RequestQueryOffset, &header, nil)})
	if link.HasCode(err, transport.ReplyNotFound) {
		return 0, errNoOffset
	}
	return offset, err
}

func (b brokerOffsets) save(ctx context.Context, queue remoting.Queue, offset int64) error {
	header := remoting.CommitOffsetHeader{QueueHeader: queueHeader(queue), Group: b.group, Offset: offset}
	_, err := b.session.Do(ctx, link.Request{Broker: queue.Broker, Changes: true, Frame: remoting.NewRequest(remoting.RequestCommitOffset, &header, nil)})
	return err
}

func askOffset(ctx context.Context, session *link.Session, request link.Request) (int64, error) {
	reply, err := session.Do(ctx, request)
	if err != nil {
		return 0, err
	}
	var header remoting.OffsetReply
	err = reply.Decode(&header)
	return max(header.Offset, 0), err
}

// fileOffsets are the offsets of one broadcast consumer.
type fileOffsets struct {
	path string // empty if they are kept only in memory

	mu      sync.Mutex // guards offsets and the file
	offsets map[remoting.Queue]int64
}

// offsetFile is the form of the file.
type offsetFile struct {
	Offsets []storedOffset `json:"offsets"`
}

type storedOffset struct {
	remoting.Queue
	Offset int64 `json:"offset"`
}

// openFileOffsets reads the file, and writes it to learn early that it can.
func openFileOffsets(path string) (*fileOffsets, error) {
	f := &fileOffsets{path: path, offsets: map[remoting.Queue]int64{}}
	if path == "" {
		return f, nil
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, f.write()
	}
	if err != nil {
		return nil, err
	}
	var stored offsetFile
	if err := json.Unmarshal(text, &stored); err != nil || stored.Offsets == nil {
		return nil, fmt.Errorf("%s is not a file of offsets, or is damaged; name another, or remove it to start afresh", path)
	}
	for _, s := range stored.Offsets {
		f.offsets[s.Queue] = max(s.Offset, 0)
	}
	return f, f.write()
}

func (f *fileOffsets) load(_ context.Context, queue remoting.Queue, _ bool) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	offset, ok := f.offsets[queue]
	if !ok {
		return 0, errNoOffset
	}
	return offset, nil
}

func (f *fileOffsets) save(_ context.Context, queue remoting.Queue, offset int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.offsets[queue] = offset
	if f.path == "" {
		return nil
	}
	if err := f.write(); err != nil {
		return fmt.Errorf("%w: %w", outcome.ErrRefused, err)
	}
	return nil
}

// write replaces the file in one step, so a crash leaves the old or the new.
func (f *fileOffsets) write() error {
	stored := offsetFile{Offsets: []storedOffset{}}
	for queue, offset := range f.offsets {
		stored.Offsets = append(stored.Offsets, storedOffset{queue, offset})
	}
	slices.SortFunc(stored.Offsets, func(a, b storedOffset) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.ID, b.ID))
	})
	if err := os.MkdirAll(filepath.Dir(f.path), 0o750); err != nil {
		return err
	}
	draft, err := os.Create(f.path + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(stored), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), f.path)
}
