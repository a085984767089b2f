package remoting

// NewResetNotice returns the notice that moves a consumer in one queue. Its body
// has the form that only the C++ client reads; the others follow [transport.ReplyOffsetMoved].
func NewResetNotice(group string, queue Queue, offset int64) *Frame {
	type entry struct {
		Queue
		Offset int64 `json:"offset"`
	}
	body := EncodeBody(map[string][]entry{"offsetTable": {{queue, offset}}})
	return NewRequest(RequestResetNotice, &ResetOffsetHeader{Group: group, Topic: queue.Topic, Force: true}, body)
}
