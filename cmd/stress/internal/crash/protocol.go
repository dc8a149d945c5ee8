package crash

import (
	"time"

	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// moment is where a child dies.
type moment int

const (
	inCommit     moment = iota // in a write or a sync of the log
	inCheckpoint               // in a change to any other file, or to the directory
	inRecovery                 // in any call before the journal is open
	anyTime                    // the parent kills it after a delay
	never                      // it reads the feed to its end, and closes the journal
)

// orders are all that a child is told.
type orders struct {
	Script script
	Dir    string
	Moment moment
	Calls  int           // of that moment's kind, the last of which it dies in
	Delay  time.Duration // for anyTime
	// OmitAfter, if not 0, is after how many writes to the log it only pretends to make them.
	OmitAfter int
}

// report is one thing that a child has been told by its journal. The child sends it
// before it acts on it, so the parent may know more than the child did, and never less.
type report struct {
	Recovered *recovered
	Writer    int
	Commit    uint64 // the number of one that has returned
	Durable   uint64 // a tick
	Events    []trigger.FeedEvent
	Dying     bool
	Error     string
}

// recovered is the world as a child found it.
type recovered struct {
	zones.Recovery
	Stats     zones.JournalStats
	Entries   []zones.Entry
	Occupants [regionCount][]zones.Hit // by key
	Pairs     []zones.Pair
	Volumes   int
}
