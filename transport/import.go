package transport

// The limits of an [ImportBatch], and of each of its records.
const (
	MaxImportEntries = 512

	MaxImportBodyBytes       = 11 << 20     // in base64, it still fits a frame
	MaxImportPropertiesBytes = 32<<10 - 768 // leaves room for a delay and a retry
	MaxImportKeys            = 1024
)

// ImportKind says what a record is in the broker that it is imported from.
type ImportKind int

// A delayed message is several records there, of which only the first to arrive is
// stored. The numbers are in the Raft log.
const (
	ImportPlain    ImportKind = iota // in a queue, and never delayed
	ImportReleased                   // in a queue, after a delay
	ImportParked                     // waiting for its due time
	ImportRolled                     // a further copy of a parked record
	ImportRecall                     // cancels a parked record
	ImportOmitted                    // beyond the limits, so its entry has no record
)

// ImportBatch carries one topic's part of a stretch of another broker's queue, which
// is called a log here. What the topic has had of that log is ignored, so a batch
// may be repeated at any time.
type ImportBatch struct {
	Topic string `json:"topic"`
	Log   string `json:"log"`

	// Queue is where the log's records go, or -1 for a log of parked records.
	Queue int32 `json:"queue"`

	// From and Until bound the stretch, in the log's offsets.
	From  int64 `json:"from"`
	Until int64 `json:"until"`
	// LastStoredMillis is when the record before Until was stored, if that is known.
	LastStoredMillis int64 `json:"lastStoredMillis,omitempty"`

	Entries []ImportEntry `json:"entries,omitempty"` // in order of offset
	Groups  []GroupOffset `json:"groups,omitempty"`  // how far each has consumed the log
}

// ImportEntry is one record of an [ImportBatch].
type ImportEntry struct {
	Offset int64      `json:"offset"`
	Kind   ImportKind `json:"kind"`
	Record []byte     `json:"record,omitempty"` // in its stored form, with the queue that it is to enter

	// Fingerprint is what all records of one delayed message share.
	Fingerprint string `json:"fingerprint,omitempty"`
	// DueMillis is a parked record's due time. A recall cancels the messages that have its
	// record's unique key, and are due after AfterMillis and no later than this.
	DueMillis   int64 `json:"dueMillis,omitempty"`
	AfterMillis int64 `json:"afterMillis,omitempty"`
}

// GroupOffset is the next offset that a group will consume.
type GroupOffset struct {
	Group  string `json:"group"`
	Offset int64  `json:"offset"`
}

// ImportResult counts what an [ImportBatch] did.
type ImportResult struct {
	Stored   int64 `json:"stored"`
	Recalled int64 `json:"recalled"`
	TooLate  int64 `json:"tooLate"` // recalls whose message had been delivered
}

// ImportMark says how much of a log a topic has had.
type ImportMark struct {
	Log              string        `json:"log"`
	Queue            int32         `json:"queue"`
	First            int64         `json:"first"`
	Next             int64         `json:"next"`
	LastStoredMillis int64         `json:"lastStoredMillis,omitempty"`
	Groups           []GroupOffset `json:"groups,omitempty"`  // in the log's offsets, up to Next
	Omitted          []int64       `json:"omitted,omitempty"` // the first offsets of [ImportOmitted]
}
