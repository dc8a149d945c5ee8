package cluster

import (
	"time"

	"github.com/vicinity/vicinity/cells"
)

// The coordinator writes a cell's process one setup and then orders, and reads
// reports, all in gob.

type setup struct {
	Plan            plan
	Cell            int
	URL, World, Dir string
	Deadline        time.Duration
	SaveEvery       uint64
	Verify          bool
	Damage          Damage
}

// orders is all that a cell must know, so only the latest need arrive.
type orders struct {
	// Until is the last tick to run for now. It keeps the cells from running away
	// from the checks.
	Until        uint64
	Paused       bool
	Disconnected bool // from the broker
	CountOwners  bool
	Resets       int // how often the first cell is to have proposed the first layout again
}

// report is one tick of one cell.
type report struct {
	Tick     uint64
	First    bool // of this process
	FromSave bool
	Took     time.Duration
	Stats    cells.Stats
	Senders  []int // of each entry that arrived
	Repeats  int   // of those, how many were there already
	Ghosts   int
	Results  []viewResult // of the tick before
	Problems []string

	// In a seamless world. What is marked partial is left out.
	Late   bool // something was
	Events []happening
	Lists  []item
	Sights []sight // of the tick before

	// With CountOwners.
	Owned []uint64
	Whole bool // in the tick before, every cell answered and no entry was on its way
}

// viewResult is an observer's result.
type viewResult struct {
	Observer uint64
	Missing  []int
	Items    []item // only when verifying
}

// item is an entry that was seen, with a hash of all that was seen of it.
type item struct{ ID, Sum uint64 }
