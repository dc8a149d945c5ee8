package cells

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
)

// Every message, record and save starts with a version byte, a checksum of the
// rest, and the world's fingerprint.
const (
	version  = 1
	sealSize = 9
	// overhead is more than any header takes.
	overhead = 64
	// maxTick leaves room to add to a tick that came from outside.
	maxTick = math.MaxInt64
	// maxFrame bounds what one cell sends another in a tick.
	maxFrame = 1 << 30
	// maxStrays bounds the boxes that a cell announces outside its reach.
	maxStrays = 32
)

var errOtherWorld = errors.New("it is from a world with another Layout")

func fingerprint(l Layout) uint32 {
	w := codec.NewWriter(nil)
	for _, area := range l {
		w.Box(area)
	}
	return crc32.ChecksumIEEE(w.Data)
}

// envelope begins a message with room for size more bytes. seal ends it.
func envelope(world uint32, size int) []byte {
	b := append(make([]byte, 0, overhead+size), version, 0, 0, 0, 0)
	return binary.LittleEndian.AppendUint32(b, world)
}

func seal(b []byte) []byte {
	binary.LittleEndian.PutUint32(b[1:], crc32.ChecksumIEEE(b[5:]))
	return b
}

// unseal returns a reader of the content, which has failed if the envelope is bad.
func unseal(world uint32, b []byte) (r codec.Reader) {
	switch {
	case len(b) > 0 && b[0] != version:
		r.Fail(fmt.Errorf("it has version %d, and this release reads %d", b[0], version))
	case len(b) < sealSize || binary.LittleEndian.Uint32(b[1:]) != crc32.ChecksumIEEE(b[5:]):
		r.Failf("the checksum is wrong")
	case binary.LittleEndian.Uint32(b[5:]) != world:
		r.Fail(errOtherWorld)
	default:
		r.Data = b[sealSize:]
	}
	return r
}

// part is one message: a frame, or a part of one that is too large.
type part struct {
	from         int
	epoch        uint64
	number       uint64 // of the frame, in its sender's run
	index, count int
	data         []byte
}

func (p *part) encode(world uint32) []byte {
	w := codec.NewWriter(envelope(world, len(p.data))).Int(p.from).Uint(p.epoch).Uint(p.number)
	return seal(append(w.Int(p.index).Int(p.count).Data, p.data...))
}

func decodePart(world uint32, cells int, message []byte) (part, error) {
	r := unseal(world, message)
	p := part{from: r.Int(cells - 1), epoch: r.Uint(), number: r.Uint(), index: r.Int(maxFrame), count: r.Int(maxFrame)}
	r.Require(p.index < p.count && len(r.Data) > 0, "a part is empty or out of range")
	p.data = r.Data
	return p, r.Err
}

// frame is all that one cell tells another in a tick, except its handovers.
type frame struct {
	tick uint64
	// hello marks a cell that has yet to run its first tick, which is the next.
	hello  bool
	layers int     // that its index has
	reach  float64 // of its Config
	sent   uint64  // the serial of its last handover to the receiver
	saved  uint64  // how far it lets the log be trimmed

	lacking   []int      // the cells whose handovers this tick's state may lack
	strays    []geom.Box // around what it holds outside its reach
	questions [][]byte
	// answers are to the questions of the tick before, from the receiver's run
	// with the epoch asker. An empty one is a refusal.
	asker   uint64
	answers [][]byte

	extent *extent   // nil in a world with no halo, whose borders have never moved
	load   *Workload // now and then, with a halo
}

// extent is where a cell is, and what it needs of the others in the next tick.
type extent struct {
	zone              geom.Box
	adopted, proposed uint64 // the ranks of its layout, and of the last that it proposed
	// With a halo.
	wants, holds []geom.Box // where it needs copies, and where it may have entries
	staticSum    uint64     // of the static entries that it has from the receiver
}

func (e *extent) write(w *codec.Writer) {
	w.Box(finite(e.zone)).Uint(e.adopted).Uint(e.proposed).Uint(e.staticSum)
	for _, list := range [][]geom.Box{e.wants, e.holds} {
		w.Int(len(list))
		for _, box := range list {
			w.Box(box)
		}
	}
}

func readExtent(r *codec.Reader) *extent {
	e := &extent{zone: r.Box(), adopted: r.Uint(), proposed: r.Uint(), staticSum: r.Uint()}
	for _, list := range []*[]geom.Box{&e.wants, &e.holds} {
		for range r.Int(maxStrays + 2) {
			*list = append(*list, r.Box())
		}
	}
	return e
}

// adopted returns the rank of the sender's layout.
func (f *frame) adopted() uint64 {
	if f.extent == nil {
		return 0
	}
	return f.extent.adopted
}

func (f *frame) encode() []byte {
	size := overhead + 3*len(f.lacking) + 49*len(f.strays)
	lists := [][][]byte{f.questions, f.answers}
	for _, list := range lists {
		for _, item := range list {
			size += len(item) + 3
		}
	}
	w := codec.NewWriter(make([]byte, 0, size)).Uint(f.tick).Bool(f.hello).Int(f.layers).Float(f.reach)
	w.Uint(f.sent).Uint(f.saved).Uint(f.asker).Int(len(f.lacking))
	for _, cell := range f.lacking {
		w.Int(cell)
	}
	w.Int(len(f.strays))
	for _, box := range f.strays {
		w.Box(box)
	}
	for _, list := range lists {
		w.Int(len(list))
		for _, item := range list {
			w.Bytes(item)
		}
	}
	if f.extent != nil {
		if f.extent.write(w); f.load != nil {
			f.load.write(w)
		}
	}
	return w.Data
}

func decodeFrame(cells int, data []byte) (*frame, error) {
	r := codec.NewReader(data)
	f := &frame{tick: r.Upto(maxTick), hello: r.Bool(), layers: r.Int(64), reach: r.Float()}
	f.sent, f.saved, f.asker = r.Uint(), r.Uint(), r.Uint()
	r.Require(f.reach > 0, "the reach is not above 0")
	for range r.Int(cells) {
		f.lacking = append(f.lacking, r.Int(cells-1))
	}
	for range r.Int(maxStrays) {
		f.strays = append(f.strays, r.Box())
	}
	for _, list := range []*[][]byte{&f.questions, &f.answers} {
		*list = make([][]byte, r.Len(1))
		for i := range *list {
			(*list)[i] = r.Bytes()
		}
	}
	if len(r.Data) > 0 {
		f.extent = readExtent(&r)
	}
	if len(r.Data) > 0 {
		f.load = readLoad(&r)
	}
	return f, r.End()
}
