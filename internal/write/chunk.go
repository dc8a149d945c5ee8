package write

import (
	"iter"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
)

// MaxChunk is the largest capacity of a chunk.
const MaxChunk = 2048

// Chunk is a run of staged writes, held by column. Heights and categories
// take room only once a write has some.
type Chunk struct {
	// Order ranks the chunk's writes against other chunks' writes to the same
	// ID; Orders, if it is not empty, does so for each write. Ties go by
	// position.
	Order  uint64
	Orders []uint64

	// All that Summarize reads, in one cache line.
	N       int
	hasZ    bool   // heights is in use
	HasCats bool   // cats is in use
	Kinds   uint16 // a bit for each Op present, except perhaps those that Push takes

	// The capacity, or 0 if Push is not enough: room until the chunk has heights,
	// and catsRoom while it also has categories.
	room, catsRoom int

	ID     []uint64
	Box    []kernel.Exact
	Op     []Op
	Height [][2]float64
	cats   []uint64
}

// NewChunk returns an empty chunk with room for n writes, at most [MaxChunk].
func NewChunk(n int) *Chunk {
	return &Chunk{room: n, ID: make([]uint64, n), Box: make([]kernel.Exact, n), Op: make([]Op, n)}
}

// Len returns the number of writes in c.
func (c *Chunk) Len() int { return c.N }

// Cap returns the number of writes that c has room for.
func (c *Chunk) Cap() int { return len(c.ID) }

// Full reports whether c has no room left.
func (c *Chunk) Full() bool { return c.N == len(c.ID) }

// IDs returns the ID of each write.
func (c *Chunk) IDs() []uint64 { return c.ID[:c.N] }

// Reset empties c.
func (c *Chunk) Reset() {
	c.N, c.Kinds, c.hasZ, c.HasCats, c.Orders = 0, 0, false, false, c.Orders[:0]
	c.Order, c.room, c.catsRoom = 0, len(c.ID), 0
}

// Append adds a write to a chunk that is not full.
func (c *Chunk) Append(op Op, id uint64, b *geom.Box, categories uint64) {
	c.SetExtras(c.N, b, categories)
	c.Push(op, id, b.Min, b.Max)
	c.Kinds |= 1 << (op & 15)
}

// kernel.Flat, Takes and Push are Append in pieces small enough to inline, for the
// writes that a tick makes by the million.

// Takes reports whether a write with a flat box can be pushed. If it can, its
// CategoriesOf have been stored.
func (c *Chunk) Takes(categories uint64) bool {
	if c.N < c.catsRoom {
		c.cats[c.N] = categories
		return true
	}
	return c.N < c.room && categories == 0
}

// Push adds a write up to OpMove that the chunk takes.
func (c *Chunk) Push(op Op, id uint64, lo, hi geom.Vec) {
	i := c.N
	e := &c.Box[i]
	e[0], e[1], e[2], e[3] = lo.X, lo.Y, -hi.X, -hi.Y
	c.ID[i], c.Op[i], c.N = id, op, i+1
}

// PushMoves adds an OpMove for each ID and box, and returns how many. It stops
// when the chunk is full, and at a box that needs Append or a refusal.
func (c *Chunk) PushMoves(kernels kernel.Set, ids []uint64, boxes []geom.Box) int {
	boxes = boxes[:min(len(boxes), len(c.ID)-c.N)]
	var n int
	if c.hasZ {
		n = storeWithZ(c.Box[c.N:], c.Height[c.N:], boxes)
	} else {
		n = kernels.Flatten(c.Box[c.N:], boxes)
	}
	kernel.Copy(kernels, c.ID[c.N:], ids[:n])
	copy(c.Op[c.N:], moves[:n])
	if c.HasCats {
		clear(c.cats[c.N:][:n])
	}
	c.N += n
	return n
}

// Prefetch starts loading the first writes, which the processor would not load ahead by itself.
func (c *Chunk) Prefetch(kernels kernel.Set) {
	n := min(c.N, 256)
	kernel.PrefetchAll(kernels, c.ID[:n])
	kernel.PrefetchAll(kernels, c.Op[:n])
	kernel.PrefetchAll(kernels, c.Box[:n])
}

var moves = [MaxChunk]Op(slices.Repeat([]Op{OpMove}, MaxChunk))

// storeWithZ is Flatten for 3D. Its test is a quicker Valid that refuses huge boxes too.
func storeWithZ(dst []kernel.Exact, heights [][2]float64, boxes []geom.Box) int {
	dst, heights = dst[:len(boxes)], heights[:len(boxes)]
	for i := range boxes {
		lo, hi := boxes[i].Min, boxes[i].Max
		if dx, dy, dz := hi.X-lo.X, hi.Y-lo.Y, hi.Z-lo.Z; !(dx >= 0 && dy >= 0 && dz >= 0 && dx+dy+dz <= math.MaxFloat64) {
			return i
		}
		e, z := &dst[i], &heights[i]
		e[0], e[1], e[2], e[3], z[0], z[1] = lo.X, lo.Y, -hi.X, -hi.Y, lo.Z, hi.Z
	}
	return len(boxes)
}

func (c *Chunk) OnlyMoves() bool { return string(c.Op[:c.N]) == string(moves[:c.N]) }

// SetExtras stores what only some chunks have columns for.
func (c *Chunk) SetExtras(i int, b *geom.Box, categories uint64) {
	if c.hasZ || !Flat(b) {
		if !c.hasZ {
			c.NeedZ()
		}
		z := &c.Height[i]
		z[0], z[1] = b.Min.Z, b.Max.Z
	}
	if c.HasCats || categories != 0 {
		if !c.HasCats {
			c.cats, c.HasCats, c.catsRoom = memory.Sized(c.cats, len(c.ID)), true, c.room
			clear(c.cats[:c.N])
		}
		c.cats[i] = categories
	}
}

func (c *Chunk) NeedZ() {
	if !c.hasZ {
		c.Height, c.hasZ, c.room, c.catsRoom = memory.Sized(c.Height, len(c.ID)), true, 0, 0
		clear(c.Height[:c.N])
	}
}

func (c *Chunk) CategoriesOf(i int) uint64 {
	if c.HasCats {
		return c.cats[i]
	}
	return 0
}

func (c *Chunk) OrderOf(i int) uint64 {
	if len(c.Orders) != 0 {
		return c.Orders[i]
	}
	return c.Order
}

// At returns a write whose ID and Op the caller has at hand.
func (c *Chunk) At(i int, id uint64, op Op) Write {
	w := Write{ID: id, Box: c.Box[i].Flat(), Categories: c.CategoriesOf(i), Op: op}
	if c.hasZ {
		w.Box.Min.Z, w.Box.Max.Z = c.Height[i][0], c.Height[i][1]
	}
	return w
}

// Chunks is a list of writes that grows as needed.
type Chunks []*Chunk

// Append adds a write.
func (cs *Chunks) Append(op Op, id uint64, b *geom.Box, categories uint64) {
	if n := len(*cs); n == 0 || (*cs)[n-1].Full() {
		*cs = append(*cs, NewChunk(min(MaxChunk, 64<<min(n, 5))))
	}
	(*cs)[len(*cs)-1].Append(op, id, b, categories)
}

// Summary is what some chunks hold.
type Summary struct {
	Writes              int
	HasZ, HasCategories bool
	kinds               uint16
}

// Summarize looks at the chunks, but not at each write.
func (cs Chunks) Summarize() (s Summary) {
	for _, c := range cs {
		s = Summary{s.Writes + c.N, s.HasZ || c.hasZ, s.HasCategories || c.HasCats, s.kinds | c.Kinds}
	}
	return s
}

// Has reports whether a write is of one of some kinds, which must come after OpMove.
func (s Summary) Has(ops ...Op) bool {
	return slices.ContainsFunc(ops, func(op Op) bool { return s.kinds>>op&1 != 0 })
}

// Removals yields the ID of each removal. It skips the chunks that have none.
func (cs Chunks) Removals() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, c := range cs {
			if c.Kinds&(1<<OpRemove|1<<OpTryRemove) == 0 {
				continue
			}
			for i, op := range c.Op[:c.N] {
				if op.Removes() && !yield(c.ID[i]) {
					return
				}
			}
		}
	}
}
