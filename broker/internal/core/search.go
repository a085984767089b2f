package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// maxSearchedTopics bounds a search that names no topic, and so asks the index of each.
const maxSearchedTopics = 5000

// LifeRequest asks what has become of the messages with an id or a key.
type LifeRequest struct {
	Topic string // empty for any that the caller may see
	Word  string // a unique key, an offset id or a business key
}

// SearchLivesRequest asks for a page of them.
type SearchLivesRequest struct {
	LifeRequest
	Paging
}

// Search tells the lives of a page of the messages that match, and Life those of the first page.
var (
	Search = declare(Spec{Name: "search", Class: Repeatable, Metric: metrics.Query},
		func(u *auth.User, r SearchLivesRequest) error { return maySeeTopicOrScope(u, r.Topic) }, asReport((*call).searchLives))
	Life = declare(Spec{Name: "life", Class: Repeatable, Metric: metrics.Query},
		func(u *auth.User, r LifeRequest) error { return maySeeTopicOrScope(u, r.Topic) }, asReport((*call).life))
)

func (c *call) life(r LifeRequest) ([]transport.Life, error) {
	page, err := c.searchLives(SearchLivesRequest{r, Paging{Limit: transport.DefaultLifePage}})
	return page.Lives, err
}

func (c *call) searchLives(r SearchLivesRequest) (page transport.LifePage, _ error) {
	if r.Word == "" || len(r.Word) > record.MaxPropertiesBytes {
		return page, invalidf("give a message's id or one of its keys")
	}
	if _, err := (Selector{Key: r.Word}).checked(); err != nil {
		return page, err
	}
	var from fsm.SearchCursor
	limit, err := r.parse(&from.Horizon, &from.Before)
	if err != nil {
		return page, err
	} else if from.Before < 0 || from.Before > from.Horizon {
		return page, r.errCursor()
	}
	found, next, err := c.search(r.LifeRequest, from, limit)
	page.Lives = make([]transport.Life, len(found))
	for i := 0; err == nil && i < len(found); i++ {
		page.Lives[i], err = c.lifeOf(&found[i])
		err = cmp.Or(err, c.session.ctx.Err())
	}
	if next != nil {
		page.Next = fmt.Sprintf(cursorFormat, next.Horizon, next.Before)
	}
	return page, err
}

func (c *call) search(r LifeRequest, from fsm.SearchCursor, limit int) ([]fsm.Trace, *fsm.SearchCursor, error) {
	view := c.state.View()
	if found, err := c.searchByPosition(r.Word); err != nil || len(found) > 0 && cmp.Or(r.Topic, found[0].Topic) == found[0].Topic {
		return found[:min(len(found), limit)], nil, err
	}
	if r.Topic != "" {
		if _, exists := view.Topic(r.Topic); !exists {
			return nil, nil, errNoTopic(r.Topic)
		}
		return view.Search([]string{r.Topic}, r.Word, from, limit)
	}
	var originals, copies []string
	for _, name := range c.scope().topics(c.messageTopics()) {
		if holdsCopies(name) {
			copies = append(copies, name)
		} else {
			originals = append(originals, name)
		}
	}
	if len(originals) > maxSearchedTopics {
		return nil, nil, invalidf("there are %d topics, and a search covers at most %d; name the topic", len(originals), maxSearchedTopics)
	}
	found, next, err := view.Search(originals, r.Word, from, limit)
	if err == nil && len(found) == 0 && next == nil && len(copies) <= maxSearchedTopics {
		return view.Search(copies, r.Word, from, limit) // they outlive their original
	}
	return found, next, err
}

func holdsCopies(topic string) bool {
	return isRetryTopic(topic) || strings.HasPrefix(topic, transport.DeadLetterPrefix)
}

// searchByPosition takes id for an offset id. That of a retry or a dead letter
// leads to the original.
func (c *call) searchByPosition(id string) ([]fsm.Trace, error) {
	r, err := c.recordNamed(id)
	if err != nil {
		return nil, unlessGone(err)
	}
	topic, uniqueKey := r.Topic, r.Properties.Get(record.PropertyUniqueKey)
	if isParked(&r) {
		topic = cmp.Or(r.Properties.Get(record.PropertyRealTopic), topic)
	}
	if origin := r.Properties.Get(record.PropertyRetryTopic); holdsCopies(topic) && origin != "" && c.scope().hasTopic(origin) {
		if found, err := c.state.View().Traces(origin, uniqueKey, transport.DefaultLifePage); err != nil || len(found) > 0 {
			return narrow(found, r.Properties.Get(record.PropertyOriginID)), err
		}
	}
	if !c.scope().hasTopic(topic) {
		return nil, nil
	}
	found, err := c.state.View().Traces(topic, uniqueKey, transport.DefaultLifePage)
	return narrow(found, r.ID()), err
}

// narrow picks the one message with an offset id from some that share a unique
// key, as a stock producer's resends do. If none has it, it keeps them all.
func narrow(found []fsm.Trace, offsetID string) []fsm.Trace {
	if i := slices.IndexFunc(found, func(t fsm.Trace) bool { return t.ParkedID == offsetID || t.Record.ID() == offsetID }); i >= 0 {
		return found[i : i+1]
	}
	return found
}

// recordNamed returns the record that has an offset id, or [command.ErrNotFound].
// Unique keys look like offset ids, so any text may be tried.
func (l *leader) recordNamed(id string) (record.Record, error) {
	_, position, err := record.ParseMessageID(id)
	if err != nil || position < 0 {
		return record.Record{}, command.ErrNotFound
	}
	raw, err := l.state.View().RecordAt(position)
	if err != nil {
		return record.Record{}, err
	}
	r, _, err := record.Decode(raw)
	if err == nil && !strings.EqualFold(r.ID(), id) {
		err = command.ErrNotFound
	}
	return r, err
}
