package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/fsm/command"
)

func TestHashesDifferFromTheFirstEntryThatHadAnotherEffect(t *testing.T) {
	sound, odd := openReplica(t), openReplica(t)
	for second := range 4 {
		if second == 2 {
			odd.store.Settings.Levels[0]++
		}
		for _, r := range []*replica{sound, odd} {
			r.send(time.Duration(second)*time.Second, command.Message{Body: []byte("x"), Delay: command.Delay{Level: int32(second%2 + 1)}})
		}
	}
	var same []bool
	for i, hash := range sound.View().Hashes() {
		same = append(same, hash == odd.View().Hashes()[i])
	}
	assert.Equal(t, []bool{true, true, false, false, false}, same)
}
