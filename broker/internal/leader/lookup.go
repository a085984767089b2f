package leader

import (
	"errors"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	maxQueryMessages = 64
	maxQueryBytes    = record.MaxBodyBytes
)

// recordAt finds a record by the position in its id.
func (c *call) recordAt(position int64) ([]byte, error) {
	raw, err := c.state.View().RecordAt(position)
	if errors.Is(err, command.ErrNotFound) {
		err = transport.Errorf(transport.ReplySystemError, "%v", err) // the code that clients expect here
	}
	return raw, err
}

func (c *call) viewMessage() error {
	var h remoting.ViewMessageHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	raw, err := c.recordAt(h.Position)
	if err != nil {
		return err
	}
	return c.succeed(nil, raw)
}

func (c *call) queryByKey() error {
	var h remoting.QueryByKeyHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	matches, err := c.state.View().KeyMatches(fsm.KeyQuery{
		Topic: h.Topic, Key: h.Key, FromMillis: h.FromMillis, UntilMillis: h.UntilMillis, MaxMessages: int(min(h.MaxMessages, maxQueryMessages)),
	})
	if err != nil {
		return err
	}
	records, omitted, err := c.readMatches(matches)
	if err != nil {
		return err
	}
	if len(records) == 0 {
		return transport.Errorf(transport.ReplyNotFound, "no message in %q has the key %.100q in that time", h.Topic, h.Key)
	}
	progress := c.state.View().Progress()
	indexed := remoting.QueryByKeyReply{IndexedMillis: progress.Time.UnixMilli(), IndexedPosition: progress.LogEnd}
	return c.succeed(&remoting.PartialQueryReply{QueryByKeyReply: indexed, Omitted: omitted}, records)
}

// readMatches returns the records that fit one frame, and the positions of the rest.
func (c *call) readMatches(matches []fsm.KeyMatch) (records []byte, omitted []int64, _ error) {
	for _, match := range matches {
		if len(records) > 0 && len(records)+match.Bytes > maxQueryBytes {
			omitted = append(omitted, match.Position)
			continue
		}
		raw, err := c.state.View().RecordAt(match.Position)
		if err != nil && !errors.Is(err, command.ErrNotFound) { // retention may have just removed it
			return nil, nil, err
		}
		records = append(records, raw...)
	}
	return records, omitted, nil
}
