package packed

import (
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

	n       int
	ids     []uint64
	boxes   []simd.Exact
	ops     []Op
	heights [][2]float64
	cats    []uint64
	tall    bool   // heights is in use
	tagged  bool   // cats is in use
	kinds   uint16 // a bit for each Op present

	// Set while the chunk is applied.
	slots    []uint32
	straight bool // the slots are consecutive
	slow     bool // some write goes through the fold
}

// NewChunk returns an empty chunk with room for n writes, at most [MaxChunk].
func NewChunk(n int) *Chunk {
	return &Chunk{ids: make([]uint64, n), boxes: make([]simd.Exact, n), ops: make([]Op, n), slots: make([]uint32, n)}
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
}

// Append adds a write to a chunk that is not full.
func (c *Chunk) Append(op Op, id uint64, b *geom.Box, categories uint64) {
	i := c.n
	c.ids[i], c.ops[i] = id, op
	c.kinds |= 1 << (op & 15)
	c.set(i, b, categories)
	c.n = i + 1
}

func (c *Chunk) set(i int, b *geom.Box, categories uint64) {
	e := &c.boxes[i]
	e[0], e[1], e[2], e[3] = b.Min.X, b.Min.Y, -b.Max.X, -b.Max.Y
	if c.tall || !flat(b) {
		c.raise()
		c.heights[i] = [2]float64{b.Min.Z, b.Max.Z}
	}
	if c.tagged || categories != 0 {
		if !c.tagged {
			c.cats, c.tagged = sized(c.cats, len(c.ids)), true
			clear(c.cats[:c.n])
		}
		c.cats[i] = categories
	}
}

func (c *Chunk) raise() {
	if !c.tall {
		c.heights, c.tall = sized(c.heights, len(c.ids)), true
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

func (c *Chunk) write(i int) Write {
	w := Write{ID: c.ids[i], Box: flatBox(&c.boxes[i]), Categories: c.categories(i), Op: c.ops[i]}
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
