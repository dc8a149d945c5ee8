package savefile

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
)

// Save is a decoded save. Its boxes have been checked; whether its IDs fit
// together shows when the writes are applied.
type Save struct {
	Tick     uint64
	Layers   []Content
	Sections map[string][]byte // nil data for those that were not wanted
}

// Content is a layer, as the writes that make it.
type Content struct {
	Layer
	Entries write.Chunks // from nothing to the cut
	Changes write.Chunks // from the cut on

	entries, changes int // rows so far
}

// Read decodes one save and stops at its last byte. The memory that it takes
// follows the bytes that arrive, whatever they claim.
func Read(r io.Reader, wanted func(section string) bool) (*Save, error) {
	return read(r, wanted, (*Save).readRows)
}

func read(r io.Reader, wanted func(string) bool, readRows func(s *Save, f *frames, kind byte, payload []byte) error) (*Save, error) {
	f, s := &frames{r: r}, &Save{Sections: make(map[string][]byte)}
	if err := f.preamble(magic); err != nil {
		return nil, err
	}
	for {
		kind, payload, err := f.next()
		switch {
		case err != nil:
		case (kind == frameWorld) != (s.Layers == nil):
			err = f.damaged("frame %q is out of place", kind)
		case kind == frameWorld:
			err = s.readWorld(f, payload)
		case kind == frameEntries || kind == frameChanges:
			err = readRows(s, f, kind, payload)
		case kind == frameSection:
			err = s.readSection(f, payload, wanted)
		case kind == frameEnd && len(payload) == 0:
			return s, nil
		default:
			err = f.damaged("unexpected frame %q", kind)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *Save) readWorld(f *frames, b []byte) error {
	if len(b) < 9 || b[8] == 0 {
		return f.damaged("no layers")
	}
	count := int(b[8])
	if count > MaxLayers {
		return fmt.Errorf("%w: it has %d layers, and the limit is %d", ErrTooLarge, count, MaxLayers)
	}
	s.Tick, b = order.Uint64(b), b[9:]
	for id := range count {
		const fixed = 10 // flags, margin and the name's length
		if len(b) < fixed || len(b) < fixed+int(b[9]) || b[0] > layerStatic|layerVersioned {
			return f.damaged("layer %d is malformed", id)
		}
		end := fixed + int(b[9])
		l := Layer{Name: string(b[fixed:end]), Static: b[0]&layerStatic != 0, Versioned: b[0]&layerVersioned != 0, Margin: float(b[1:])}
		for _, other := range s.Layers {
			if other.Name == l.Name {
				return f.damaged("two layers are named %q", l.Name)
			}
		}
		s.Layers, b = append(s.Layers, Content{Layer: l}), b[end:]
	}
	if len(b) != 0 {
		return f.damaged("%d bytes follow the last layer", len(b))
	}
	return nil
}

func (s *Save) readRows(f *frames, kind byte, b []byte) error {
	layer, rows, err := s.decodeRows(f, f.rows[:0], b)
	if err != nil {
		return err
	}
	l := &s.Layers[layer]
	writes, count, limit := &l.Entries, &l.entries, write.MaxEntries
	if f.rows = rows; kind == frameChanges {
		writes, count, limit = &l.Changes, &l.changes, 2*write.MaxEntries // all removed, and as many added
	}
	if *count += len(rows); *count > limit {
		return l.tooLarge()
	}
	for i := range rows {
		r := &rows[i]
		if kind == frameEntries && r.change() != Added {
			return f.damaged("ID %d in layer %q has state %d", r.id, l.Name, r.state)
		}
		r.replay(r.change(), writes)
	}
	return nil
}

func (l *Content) tooLarge() error {
	return fmt.Errorf("%w: layer %q has more than %d entries", ErrTooLarge, l.Name, write.MaxEntries)
}

// decodeRows checks a frame of rows, and appends them to dst.
func (s *Save) decodeRows(f *frames, dst []row, b []byte) (layer int, _ []row, _ error) {
	if len(b) <= 2 || int(b[0]) >= len(s.Layers) || b[1] > hasHeights|hasCategories|hasState || (len(b)-2)%rowSize(b[1]) != 0 {
		return 0, nil, f.damaged("malformed rows")
	}
	layer, columns, size := int(b[0]), b[1], rowSize(b[1])
	dst = slices.Grow(dst, len(b)/size)
	for b = b[2:]; len(b) > 0; b = b[size:] {
		dst = dst[:len(dst)+1]
		r := &dst[len(dst)-1]
		if r.decode(b, columns); !write.Valid(&r.box) {
			return 0, nil, f.damaged("ID %d in layer %q: %v", r.id, s.Layers[layer].Name, r.box.Check())
		}
		if r.change() > Removed {
			return 0, nil, f.damaged("ID %d in layer %q has state %d", r.id, s.Layers[layer].Name, r.state)
		}
	}
	return layer, dst, nil
}

func (r *row) change() Change { return Change(r.state &^ stateDisabled) }

func (r *row) decode(b []byte, columns byte) {
	r.id, r.categories, r.state = order.Uint64(b), 0, 0
	r.box.Min, r.box.Max = geom.Vec{X: float(b[8:]), Y: float(b[16:])}, geom.Vec{X: float(b[24:]), Y: float(b[32:])}
	b = b[40:]
	if columns&hasHeights != 0 {
		r.box.Min.Z, r.box.Max.Z, b = float(b), float(b[8:]), b[16:]
	}
	if columns&hasCategories != 0 {
		r.categories, b = order.Uint64(b), b[8:]
	}
	if columns&hasState != 0 {
		r.state = b[0]
	}
}

// replay appends writes that the tree refuses unless the change is true of the ID.
func (r *row) replay(change Change, writes *write.Chunks) {
	var none geom.Box
	switch change {
	case Added:
		writes.Append(write.OpAdd, r.id, &r.box, r.categories)
	case Removed:
		writes.Append(write.OpRemove, r.id, &none, 0)
		return
	case Teleported:
		writes.Append(write.OpTeleport, r.id, &r.box, 0)
		fallthrough
	case Updated:
		writes.Append(write.OpUpdate, r.id, &r.box, r.categories)
	}
	if r.state&stateDisabled != 0 {
		writes.Append(write.OpDisable, r.id, &none, 0)
	} else if change != Added {
		writes.Append(write.OpEnable, r.id, &none, 0)
	}
}

func (s *Save) readSection(f *frames, b []byte, wanted func(string) bool) error {
	if len(b) <= 8 || len(b) > 8+MaxName {
		return f.damaged("malformed section")
	}
	left, name := order.Uint64(b), string(b[8:])
	switch _, seen := s.Sections[name]; {
	case seen:
		return f.damaged("two sections are named %q", name)
	case left > MaxSectionSize:
		return fmt.Errorf("%w: section %q claims %d bytes, and the limit is %d", ErrTooLarge, name, left, MaxSectionSize)
	case len(s.Sections) == MaxSections:
		return fmt.Errorf("%w: it has more than %d sections", ErrTooLarge, MaxSections)
	}
	var data []byte
	for keep := wanted(name); left > 0; {
		kind, part, err := f.next()
		if err != nil {
			return err
		}
		if kind != frameData || len(part) == 0 || uint64(len(part)) > left {
			return f.damaged("section %q does not have the length that it claims", name)
		}
		if left -= uint64(len(part)); keep {
			data = append(data, part...)
		}
	}
	s.Sections[name] = data
	return nil
}

func float(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) }
