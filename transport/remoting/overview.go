package remoting

// OverviewHeader heads [RequestTopics] and [RequestGroups].
type OverviewHeader struct {
	// Name asks for one topic or group, with its queues. Without it the reply
	// has the next page of them all, in order of name and without their queues.
	// An empty page is the last.
	Name  string
	After string // the last name on the page before
}

func (h *OverviewHeader) bind(b *binder) {
	bindText(b, "name", &h.Name, optional)
	bindText(b, "after", &h.After, optional)
}

// ForecastHeader heads [RequestForecast].
type ForecastHeader struct {
	Topic      string // empty for all
	StepMillis int64
	Buckets    int32
}

func (h *ForecastHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, optional)
	bindInt(b, "stepMillis", &h.StepMillis, required)
	bindInt(b, "buckets", &h.Buckets, required)
}
