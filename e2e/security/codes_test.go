package security

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// harmless is what a user with no rights may ask.
var harmless = []transport.Code{
	remoting.RequestRoute, remoting.RequestClusterInfo, remoting.RequestStatus, remoting.RequestGetConfig, remoting.RequestSettings,
	remoting.RequestCheckFilter, remoting.RequestUploadFilter, remoting.RequestDeleteKeyValue,
	remoting.RequestSystemTopics, remoting.RequestBrokerSystemTopics,
	remoting.RequestLookUpSchedule,                       // for a name that is free
	remoting.RequestTopicList, remoting.RequestGroupList, // which list only what is the user's
}

// anyRequest has every field that some request needs, and names the topic t and the group g.
func anyRequest(t *testing.T, code transport.Code) *remoting.Frame {
	fields := `"topic":"t","b":"t","name":"t","consumerGroup":"g","group":"g","groupName":"g","extraInfo":"0 0 0 0 0"`
	fields += `,"clientId":"c","statsName":"TOPIC_PUT_NUMS","statsKey":"t","msgId":"7F000001000026940000000000000000"`
	for name := range strings.FieldsSeq(`a c d e f g h producerGroup defaultTopic defaultTopicQueueNums queueId sysFlag bornTimestamp flag
		offset delayLevel readQueueNums writeQueueNums perm key maxNum beginTimestamp endTimestamp queueOffset maxMsgNums commitOffset
		suspendTimeoutMillis subVersion timestamp clientID commitLogOffset commitOrRollback recallHandle word id stepMillis buckets maxAgeMillis
		nodeId broker mode invisibleTime pollTime initMode`) {
		fields += fmt.Sprintf(`,%q:"0"`, name)
	}
	ownVersion := remoting.NewRequest(code, nil, nil).Version() // some refusals go only to our own client
	header := fmt.Sprintf(`{"code":%d,"language":"GO","version":%d,"extFields":{%s}}`, code, ownVersion, fields)
	body := `{"groupName":"g","consumerGroup":"g","topic":"t","mode":"POP","consumerDataSet":[{"groupName":"g"}],"acks":[{"c":"g","t":"t","b":"AQ=="}]}`
	wire := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body)))
	wire = binary.BigEndian.AppendUint32(wire, uint32(len(header)))
	request, err := remoting.ReadFrame(bytes.NewReader(append(wire, header+body...)))
	require.NoError(t, err)
	return request
}

// servedCodes finds every code that has a handler, on the leader or on any node,
// by asking an open node. So it cannot miss one that is added.
func servedCodes(t *testing.T) (served []transport.Code) {
	open := dial(t, rig.Start(t, rig.Options{Nodes: 1}).Nodes[0], remoting.Dialer{}, nil)
	var mu sync.Mutex
	var replies sync.WaitGroup
	var codes []transport.Code
	for code := range transport.Code(10_000) {
		codes = append(codes, code)
	}
	for code := range transport.Code(1000) { // POP's
		codes = append(codes, 200_000+code)
	}
	for _, code := range codes {
		replies.Add(1)
		request := remoting.NewRequest(code, nil, nil)
		request.Form = remoting.FormJSON // the binary form has no room for POP's codes
		open.Go(request, rig.WaitLimit, func(reply *remoting.Frame, err error) {
			defer replies.Done()
			mu.Lock()
			defer mu.Unlock()
			if assert.NoError(t, err) && !strings.Contains(reply.Remark, "does not support request code") {
				served = append(served, code)
			}
		})
	}
	replies.Wait()
	require.Subset(t, served, append(harmless, remoting.RequestSend, remoting.RequestDrain, remoting.RequestAdoptUsers, remoting.RequestPop))
	return served
}

func (s *site) everyCodeIsGuarded(t *testing.T) {
	served := servedCodes(t)
	rightless := s.user(t, transport.Rights{})
	elsewhere := []string{"other"}
	neighbour := s.user(t, transport.Rights{Send: elsewhere, Consume: elsewhere, Groups: elsewhere, AdminTopics: elsewhere, AdminGroups: elsewhere})
	leader, follower := s.roles(t)
	for _, n := range []*rig.Node{leader, follower} {
		var calls sync.WaitGroup
		for who, d := range map[string]remoting.Dialer{
			"nobody": s.as("", ""), "a stranger": s.as("stranger", "some secret"), "no secret": s.as("stranger", ""), "a wrong secret": s.as("admin", "some secret"),
		} {
			for _, code := range served {
				c := dial(t, n, d, nil) // one each, since a wrong secret holds its connection up
				calls.Go(func() {
					err := c.do(anyRequest(t, code)).Err()
					if code == remoting.RequestRoute {
						assert.ErrorContains(t, err, "topic", "routes are for anyone")
						assert.False(t, transport.IsDenial(err))
					} else {
						denied(t, err, who, n, code)
					}
				})
			}
		}
		calls.Wait()
		for _, d := range []remoting.Dialer{rightless, neighbour} {
			c := dial(t, n, d, nil)
			for _, code := range served {
				switch reply := c.do(anyRequest(t, code)); {
				case slices.Contains(harmless, code):
					assert.False(t, transport.IsDenial(reply.Err()), "request %d: %v", code, reply.Err())
				case code == remoting.RequestEndTransaction: // it names only a position
					assert.Contains(t, reply.Remark, "no message that the user")
				default:
					denied(t, reply.Err(), "(does it have a rule?)", n, code)
				}
			}
		}
	}
	for _, betweenNodes := range []transport.Code{9100, 9101} {
		assert.ErrorContains(t, dial(t, follower, s.keys.Admin, nil).ask(betweenNodes, nil), "does not support")
	}
}
