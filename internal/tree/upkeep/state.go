package upkeep

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

const (
	// A set up to pageSingle is not split, since its halves would be so close to
	// pageSparse, the mean fill below which pages are merged.
	pageSingle = 228
	pageSparse = 104
	leafFill   = 14
)

// pageState is what only the writer knows about a page. It belongs to whichever
// worker has the page in a phase.
type pageState struct {
	_ [0]atomic.Uint64 // aligns the masks on 32-bit targets

	// In phases where nobody has the page, any worker sets these atomically. Its
	// owner does not: an atomic write waits for all the writes before it.
	moved, gone kernel.Mask // lanes, since the last refresh
	flags       uint32
	arrivals    int32 // 1 + the first unplaced entry bound for it

	link
	hasStrays bool // entries may have left the domain since the last eviction

	// exact holds the entries. Bounds from the lanes alone would be far too large
	// where a page mixes outliers with others, and too large to show a tie in a pile.
	exact     store.Box
	leastID   uint64
	leastLane uint8 // that has it

	shaped bool       // it has been packed since its domain was cut
	shape  [3]float32 // the sides of its centres' box then

	// Set when the page is packed.
	long       axes           // left out of the three below
	slack      float32        // how far outside its leaf an entry may land and stay
	ceil       float32        // the most that one leaf counts for in the cost
	fresh      float32        // the cost then
	limit      float32        // the cost from which to consider packing again
	extraCost  float32        // the cost above fresh, summed over the refreshes since
	repackCost float32        // the extra cost that packing is worth
	home       [2]kernel.Quad // the bounds then
	scatter    scatter
}

// A page's flags.
const (
	queued   = 1 << iota // on a worker's list
	retagged             // some entry's categories or state changed
)

// link is a lane of a node.
type link struct {
	node int32
	lane uint8
}

// nodeState is what only the writer knows about a node.
type nodeState struct {
	domains [2]kernel.Wide // closed, and together the whole of the node's own domain
	link                   // in the parent; unused in the root
	count   uint32
	pages   int32
	height  int32
	built   int32       // its height when new, which building it again would not improve
	stale   uint16      // child nodes to sum up again
	putOff  bool        // it is in Keeper.putOff, or was at the start of this dense pass
	queued  atomic.Bool // the node is on a worker's list
	miscut  atomic.Bool // some page's domain no longer suits its entries
}

func (st *pageState) noteID(id uint64, lane uint8) {
	if id <= st.leastID {
		st.leastID, st.leastLane = id, lane
	}
}
