package remoting

// PauseHeader heads [RequestPauseReleases].
type PauseHeader struct {
	Topic  string
	Paused bool // false resumes
}

func (h *PauseHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindBool(b, "paused", &h.Paused)
}

// ReleaseRateHeader heads [RequestLimitReleases].
type ReleaseRateHeader struct {
	Topic     string
	PerSecond int64 // 0 for no limit
}

func (h *ReleaseRateHeader) bind(b *binder) {
	bindText(b, "topic", &h.Topic, required)
	bindInt(b, "perSecond", &h.PerSecond, optional)
}
