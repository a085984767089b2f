package remoting

import (
	"encoding/json"
	"fmt"

	"github.com/tminusmq/tminus/transport"
)

// The C++ client writes a heartbeat's enumerations as numbers, and its versions
// as text. Both are evened out here, so nothing past the decoder sees a difference.

// The names of each enumeration, at the numbers that the C++ client gives them.
var (
	consumeTypes  = []string{transport.ConsumePull, transport.ConsumePush}
	messageModels = []string{transport.ModelBroadcasting, transport.ModelClustering}
	// Three obsolete values follow the first, and every client treats them like it.
	startingPoints = []string{transport.FromLastOffset, transport.FromLastOffset, transport.FromLastOffset, transport.FromLastOffset, transport.FromFirstOffset, transport.FromTimestamp}
)

// UnmarshalJSON takes each enumeration by name or by number.
func (c *Consumer) UnmarshalJSON(body []byte) error {
	type plain Consumer // without this method
	return json.Unmarshal(body, &struct {
		*plain
		Type  enumeration `json:"consumeType"`
		Model enumeration `json:"messageModel"`
		From  enumeration `json:"consumeFromWhere"`
	}{(*plain)(c), enumeration{&c.Type, consumeTypes}, enumeration{&c.Model, messageModels}, enumeration{&c.From, startingPoints}})
}

// enumeration decodes a name, or an index into names.
type enumeration struct {
	name  *string
	names []string
}

func (e enumeration) UnmarshalJSON(value []byte) error {
	if json.Unmarshal(value, e.name) == nil {
		return nil
	}
	var index uint
	if json.Unmarshal(value, &index) != nil || index >= uint(len(e.names)) {
		return fmt.Errorf("%.40s is neither a name such as %s nor a number from 0 to %d", value, e.names[0], len(e.names)-1)
	}
	*e.name = e.names[index]
	return nil
}

// UnmarshalJSON takes the version with or without quotes.
func (s *Subscription) UnmarshalJSON(body []byte) (err error) {
	type plain Subscription // without this method
	decoded := struct {
		*plain
		Version json.Number `json:"subVersion"`
	}{(*plain)(s), "0"}
	if err := json.Unmarshal(body, &decoded); err != nil {
		return err
	}
	s.Version, err = decoded.Version.Int64()
	return err
}
