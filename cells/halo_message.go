package cells

import (
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// haloMark follows the tick of a halo message, where a frame has its hello.
const haloMark = 2

// haloMessage is what a cell sends a neighbour in the middle of a tick.
type haloMessage struct {
	tick    uint64
	epoch   uint64 // of the receiver's run whose wants it meets
	lacking []int  // as in a frame
	// handed is the entries that the sender has handed over, and has yet to see in the hands of
	// their new owner. That cell may be late, and their copies must outlast the wait.
	handed  []removal
	dynamic []copied
	// The static entries are left out if the receiver has said that it has those with this sum.
	staticSum uint64
	hasStatic bool
	static    []copied
}

// copied is an entry as its owner sent it.
type copied struct {
	zones.Entry
	teleported         bool
	volume, components []byte
}

// The flags of a copied entry.
const (
	copyDisabled = 1 << iota
	copyTeleported
)

func (c *copied) write(w *codec.Writer) {
	flags := 0
	if c.Disabled {
		flags |= copyDisabled
	}
	if c.teleported {
		flags |= copyTeleported
	}
	w.Hit(c.Hit).Box(c.Box).Uint(c.Categories).Int(flags).Bytes(c.volume).Bytes(c.components)
}

func readCopies(r *codec.Reader) (list []copied) {
	items := codec.NewReader(r.Bytes())
	for len(items.Data) > 0 {
		e := zones.Entry{Hit: items.Hit(), Box: items.Box(), Categories: items.Uint()}
		flags := items.Int(copyDisabled | copyTeleported)
		e.Disabled = flags&copyDisabled != 0
		list = append(list, copied{e, flags&copyTeleported != 0, items.Bytes(), items.Bytes()})
	}
	if items.Err != nil {
		r.Fail(items.Err)
	}
	return list
}

// encode takes the entries as copied.write left them.
func (m *haloMessage) encode(dynamic, static []byte) []byte {
	w := codec.NewWriter(make([]byte, 0, overhead+len(dynamic))).Uint(m.tick).Int(haloMark).Uint(m.epoch).Int(len(m.lacking))
	for _, cell := range m.lacking {
		w.Int(cell)
	}
	w.Int(len(m.handed))
	for _, h := range m.handed {
		w.Hit(h.Hit).Int(h.to)
	}
	if w.Bytes(dynamic).Uint(m.staticSum).Bool(m.hasStatic); m.hasStatic {
		w.Bytes(static)
	}
	return w.Data
}

func isHaloMessage(data []byte) bool {
	r := codec.NewReader(data)
	r.Uint()
	return r.Uint() == haloMark
}

func decodeHaloMessage(cells int, data []byte) (*haloMessage, error) {
	r := codec.NewReader(data)
	m := &haloMessage{tick: r.Upto(maxTick)}
	r.Uint()
	m.epoch = r.Uint()
	for range r.Int(cells) {
		m.lacking = append(m.lacking, r.Int(cells-1))
	}
	for range r.Len(3) {
		m.handed = append(m.handed, removal{r.Hit(), r.Int(cells - 1)})
	}
	if m.dynamic, m.staticSum, m.hasStatic = readCopies(&r), r.Uint(), r.Bool(); m.hasStatic {
		m.static = readCopies(&r)
	}
	return m, r.End()
}
