package remoting

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// Some bodies hold a table whose keys are objects, which is not JSON:
//
//	{"offsetTable":{{"topic":"t","brokerName":"b","queueId":0}:5},"consumeTps":0}
//
// RocketMQ's tools read no other form, so these bodies code themselves.
type (
	tableEncoder interface{ encode() []byte }
	tableDecoder interface{ decode(body []byte) error }
)

const tableField = `"offsetTable":`

// QueueTable has a value for each of some queues.
type QueueTable[V any] map[Queue]V

// Queues returns the table's queues by topic, broker name and id.
func (t QueueTable[V]) Queues() []Queue {
	return slices.SortedFunc(maps.Keys(t), func(a, b Queue) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.ID, b.ID))
	})
}

// encodeWith returns a body that has the table and the fields of rest.
func (t QueueTable[V]) encodeWith(rest any) []byte {
	var rows [][]byte
	for _, queue := range t.Queues() {
		rows = append(rows, slices.Concat(EncodeBody(queue), []byte(":"), EncodeBody(t[queue])))
	}
	body := slices.Concat([]byte("{"+tableField+"{"), bytes.Join(rows, []byte(",")), []byte("}"))
	if fields := EncodeBody(rest); string(fields) != "{}" {
		return slices.Concat(body, []byte(","), fields[1:])
	}
	return append(body, '}')
}

// decodeWith reads the table out of a body, and the other fields into rest.
func (t *QueueTable[V]) decodeWith(body []byte, rest any) error {
	before, text, found := bytes.Cut(body, []byte(tableField+"{"))
	if !found {
		return errors.New("it has no offsetTable")
	}
	*t = QueueTable[V]{}
	for !bytes.HasPrefix(text, []byte("}")) {
		var queue Queue
		var value V
		var err error
		if text, err = takeJSON(text, &queue, ":"); err != nil {
			return err
		}
		if text, err = takeJSON(text, &value, ","); err != nil {
			return err
		}
		(*t)[queue] = value
	}
	return json.Unmarshal(slices.Concat(before, []byte(tableField+"{"), text), rest)
}

// takeJSON reads the value that text starts with, and returns what follows it
// and its separator.
func takeJSON(text []byte, value any, separator string) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(value)
	return bytes.TrimPrefix(text[decoder.InputOffset():], []byte(separator)), err
}
