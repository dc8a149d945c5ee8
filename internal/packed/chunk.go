package packed

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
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

	n int
	// The capacity, or 0 if Push is not enough: room until the chunk is tall,
	// and tagRoom while it is also tagged.
	room, tagRoom int

	ids     []uint64
	boxes   []simd.Exact
	ops     []Op
	heights [][2]float64
	cats    []uint64
	tall    bool   // heights is in use
	tagged  bool   // cats is in use
	kinds   uint16 // a bit for each Op present, except perhaps those that Push takes

	// Set while the chunk is applied.
	rows   []row    // the writes' slots, if they are mostly consecutive
	oneRow [1]row   // room for the usual case, and for a load
	slots  []uint32 // otherwise; lent by the tree
	slow   bool     // some write goes through the fold
}

// NewChunk returns an empty chunk with room for n writes, at most [MaxChunk].
func NewChunk(n int) *Chunk {
	return &Chunk{room: n, ids: make([]uint64, n), boxes: make([]simd.Exact, n), ops: make([]Op, n)}
}

// Len returns the number of writes in c.
func (c *Chunk) Len() int { return c.n }

// Cap returns the number of writes that c has room for.
func (c *Chunk) Cap() int { return len(c.ids) }

// Full reports whether c has no room left.
func (c *Chunk) Full() bool { return c.n == len(c.ids) }

// IDs returns the ID of each write.
func (c *Chunk) IDs() []uint64 { return c.ids[:c.n] }

// Reset empties c.
func (c *Chunk) Reset() {
	c.n, c.kinds, c.tall, c.tagged, c.Orders = 0, 0, false, false, c.Orders[:0]
	c.Order, c.room, c.tagRoom = 0, len(c.ids), 0
}

// Append adds a write to a chunk that is not full.
func (c *Chunk) Append(op Op, id uint64, b *geom.Box, categories uint64) {
	c.setExtras(c.n, b, categories)
	c.Push(op, id, b.Min, b.Max)
	c.kinds |= 1 << (op & 15)
}

// simd.Flat, Takes and Push are Append in pieces small enough to inline, for the
// writes that a tick makes by the million.

// Takes reports whether a write with a flat box can be pushed. If it can, its
// categories have been stored.
func (c *Chunk) Takes(categories uint64) bool {
	if c.n < c.tagRoom {
		c.cats[c.n] = categories
		return true
	}
	return c.n < c.room && categories == 0
}

// Push adds an OpPut, OpUpdate or OpMove that the chunk takes.
func (c *Chunk) Push(op Op, id uint64, lo, hi geom.Vec) {
	i := c.n
	e := &c.boxes[i]
	e[0], e[1], e[2], e[3] = lo.X, lo.Y, -hi.X, -hi.Y
	c.ids[i], c.ops[i], c.n = id, op, i+1
}

// PushMoves adds an OpMove for each ID and box, and returns how many. It stops
// when the chunk is full, and at a box that needs Append or a refusal.
func (c *Chunk) PushMoves(kernels simd.Set, ids []uint64, boxes []geom.Box) int {
	boxes = boxes[:min(len(boxes), len(c.ids)-c.n)]
	var n int
	if c.tall {
		n = storeTall(c.boxes[c.n:], c.heights[c.n:], boxes)
	} else {
		n = kernels.Flatten(c.boxes[c.n:], boxes)
	}
	simd.Copy(kernels, c.ids[c.n:], ids[:n])
	copy(c.ops[c.n:], moves[:n])
	if c.tagged {
		clear(c.cats[c.n:][:n])
	}
	c.n += n
	return n
}

var moves = [MaxChunk]Op(slices.Repeat([]Op{OpMove}, MaxChunk))

// storeTall is Flatten for 3D. Its test is a quicker Valid that refuses huge boxes too.
func storeTall(dst []simd.Exact, heights [][2]float64, boxes []geom.Box) int {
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

func (c *Chunk) onlyMoves() bool { return string(c.ops[:c.n]) == string(moves[:c.n]) }

// setExtras stores what only some chunks have columns for.
func (c *Chunk) setExtras(i int, b *geom.Box, categories uint64) {
	if c.tall || !flat(b) {
		if !c.tall {
			c.raise()
		}
		z := &c.heights[i]
		z[0], z[1] = b.Min.Z, b.Max.Z
	}
	if c.tagged || categories != 0 {
		if !c.tagged {
			c.cats, c.tagged, c.tagRoom = sized(c.cats, len(c.ids)), true, c.room
			clear(c.cats[:c.n])
		}
		c.cats[i] = categories
	}
}

func (c *Chunk) raise() {
	if !c.tall {
		c.heights, c.tall, c.room, c.tagRoom = sized(c.heights, len(c.ids)), true, 0, 0
		clear(c.heights[:c.n])
	}
}

func (c *Chunk) categories(i int) uint64 {
	if c.tagged {
		return c.cats[i]
	}
	return 0
}

func (c *Chunk) order(i int) uint64 {
	if len(c.Orders) != 0 {
		return c.Orders[i]
	}
	return c.Order
}

// write returns a write whose ID and Op the caller has at hand.
func (c *Chunk) write(i int, id uint64, op Op) Write {
	w := Write{ID: id, Box: flatBox(&c.boxes[i]), Categories: c.categories(i), Op: op}
	if c.tall {
		w.Box.Min.Z, w.Box.Max.Z = c.heights[i][0], c.heights[i][1]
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
