package cut

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/journal"
)

// Journal is an index's journal, as its writers and evaluators see it.
type Journal struct {
	// Wrap, if it is set before the journal is opened, stands between that and its
	// directory. It is for tests and the stress command.
	Wrap func(journal.Files) journal.Files
	// Recorder is nil without a journal. A writer job sets it, once.
	Recorder *Recorder
	refusal  atomic.Pointer[error]
}

// Recorder takes what evaluators have for a journal.
type Recorder struct {
	Log  *journal.Log
	Feed bool // it wants events
	// Gathered tells it that so many more bytes wait for the next record.
	Gathered func(bytes int)
	// Events is for a section's Changes to append to.
	Events []journal.Batch
}

// Refuse sets the reason why the index takes no new writes, or with nil clears it.
func (j *Journal) Refuse(reason error) {
	if reason == nil {
		j.refusal.Store(nil)
	} else {
		j.refusal.Store(&reason)
	}
}

// Refusal returns that reason. It is one atomic load.
func (j *Journal) Refusal() error {
	if reason := j.refusal.Load(); reason != nil {
		return *reason
	}
	return nil
}
