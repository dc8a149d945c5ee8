package fov

import (
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"math/bits"
	"reflect"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// maxComponents leaves one bit of a Selection for the entry itself.
const maxComponents = 63

// Selection is a set of one [Views]' components. Make one with
// [Component.Select], and join them with |.
type Selection uint64

// What a rule can return, besides some components.
const (
	Nothing    Selection = 0                  // drop the entry
	Bare       Selection = 1 << maxComponents // see it, without components
	Everything Selection = 1<<64 - 1          // see it with all that it has
)

// each yields the numbers of the components in s that are below n.
func (s Selection) each(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for left := uint64(s) & (1<<n - 1); left != 0 && yield(bits.TrailingZeros64(left)); {
			left &= left - 1
		}
	}
}

// Accessor describes data that the user keeps for entries. Name and Get are required.
//
// To travel between cells, T must be made of bools, numbers, strings, arrays,
// slices and structs with only exported fields, or of types that have
// MarshalBinary and UnmarshalBinary.
type Accessor[T any] struct {
	// Name must be unique, 1 to 255 bytes long, and the same in every cell.
	Name string
	// Get returns an entry's value, if it has one. It is called from many
	// goroutines at once. Results hold what it returns, so memory that a value
	// points to must not change while they are in use.
	Get func(zones.Hit) (T, bool)
	// Resource, if not nil, guards the store. Evaluations run as its readers,
	// and handovers between cells as its writers.
	Resource *deps.Resource

	// Shareable lets observers in other cells receive the value.
	Shareable bool
	// Set and Delete, which come together, make the value go with an entry that
	// is handed to another cell, shareable or not. Delete may be called for an
	// entry that has no value.
	Set    func(zones.Hit, T)
	Delete func(zones.Hit)
}

// Component is an [Accessor] that [AddComponent] has registered. It is
// safe for concurrent use.
type Component[T any] struct {
	accessor Accessor[T]
	views    *Views
	number   int
	tag      uint32
	codec    *codec.Value[T] // nil if values cannot be encoded
	plain    bool            // == compares them
}

// AddComponent registers a component, of which v can have 63. Evaluations
// scheduled earlier may or may not see it.
func AddComponent[T any](v *Views, a Accessor[T]) (*Component[T], error) {
	c := &Component[T]{accessor: a, views: v, plain: plain(reflect.TypeFor[T]())}
	err := v.register("component", a.Name, func(k *catalog) (err error) {
		tag := crc32.ChecksumIEEE([]byte(a.Name))
		switch other := k.tagged(tag); {
		case a.Get == nil:
			return errors.New("it has no Get")
		case (a.Set == nil) != (a.Delete == nil):
			return errors.New("it has only one of Set and Delete")
		case other >= 0:
			return fmt.Errorf("the name clashes with %q", k.components[other].name)
		case len(k.components) == maxComponents:
			return fmt.Errorf("there are already %d", maxComponents)
		}
		c.number, c.tag = len(k.components), tag
		if c.codec, err = codec.For[T](); err == nil {
			k.encodable |= 1 << c.number
		} else if a.Shareable || a.Set != nil {
			return err
		}
		k.add(component{
			name: a.Name, tag: tag, remove: a.Delete,
			has:       func(h zones.Hit) bool { _, ok := c.Get(h); return ok },
			newColumn: func() column { return &columnOf[T]{Component: c} },
		}, a.Resource, a.Shareable)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Select returns the selection of c alone.
func (c *Component[T]) Select() Selection { return Bare | 1<<c.number }

// Get reads an entry's value from the store, as a rule does. For a copy in a
// cell's halo, a Shareable component has the value that the owner last sent.
func (c *Component[T]) Get(h zones.Hit) (T, bool) {
	if copies := c.views.copies.Load(); copies != nil && c.accessor.Shareable {
		if data, ok := copies.Load(h); ok {
			return c.ofCopy(data)
		}
	}
	return c.accessor.Get(h)
}

// Of returns the value that an observer saw, if the entry had one and the
// predicate selected it. It is valid for as long as the result that s came from.
func (c *Component[T]) Of(s Seen) (value T, ok bool) {
	if s.selected&(1<<c.number) == 0 {
		return value, false
	}
	col, ok := s.table.columns[c.number].(*columnOf[T])
	if !ok || col.Component != c { // s is from other views
		return value, false
	}
	return col.rows[s.row], true
}

// component is a Component of any type.
type component struct {
	name      string
	tag       uint32 // stands for the name in messages
	has       func(zones.Hit) bool
	remove    func(zones.Hit) // nil unless it is handed over
	newColumn func() column
}

// table holds the component values of a list of entries.
type table struct {
	columns []column // by component; nil until used
}

func (t *table) grow(i int) {
	for len(t.columns) <= i {
		t.columns = append(t.columns, nil)
	}
}

func (t *table) column(k *catalog, i int) column {
	if t.grow(i); t.columns[i] == nil {
		t.columns[i] = k.components[i].newColumn()
	}
	return t.columns[i]
}

// fetch reads s's selected components from their stores into a row, and
// unselects those that are absent.
func (t *table) fetch(k *catalog, s *Seen, row int) {
	present := Nothing
	for i := range s.selected.each(len(k.components)) {
		if t.column(k, i).fetch(row, s.Hit) {
			present |= 1 << i
		}
	}
	s.selected, s.table, s.row = present, t, int32(row)
}

// suits reports whether t has no column of another component where s has a value.
func (t *table) suits(s *Seen) bool {
	for i := range s.selected.each(maxComponents) {
		if i < len(t.columns) && t.columns[i] != nil && !t.columns[i].isOf(s.table.columns[i]) {
			return false
		}
	}
	return true
}

// adopt copies s's values into a row, and points s there.
func (t *table) adopt(s *Seen, row int) {
	for i := range s.selected.each(maxComponents) {
		from := s.table.columns[i]
		if t.grow(i); t.columns[i] == nil {
			t.columns[i] = from.empty()
		}
		t.columns[i].copy(row, from, int(s.row))
	}
	s.table, s.row = t, int32(row)
}

// writeValues encodes the values of s. scratch is for one value at a time.
func (k *catalog) writeValues(w *codec.Writer, s *Seen, scratch *codec.Writer) error {
	w.Int(bits.OnesCount64(uint64(s.selected)))
	for i := range s.selected.each(maxComponents) {
		if s.table.columns[i].encode(scratch.Reset(), int(s.row)); scratch.Err != nil {
			return fmt.Errorf("fov: component %q of entry %d: %w", k.components[i].name, s.ID, scratch.Err)
		}
		w.Uint32(k.components[i].tag).Bytes(scratch.Data)
	}
	return nil
}

// readValues decodes into a row those values that are accepted here. It goes on
// past one that it cannot use, and returns why it could not.
func (t *table) readValues(r *codec.Reader, k *catalog, accepted Selection, s *Seen, row int) (unknown int, err error) {
	s.selected, s.table, s.row = Nothing, nil, 0
	for range r.Int(maxComponents) {
		i, data := k.tagged(r.Uint32()), r.Bytes()
		if i < 0 || accepted&(1<<i) == 0 {
			unknown++
		} else if bad := t.column(k, i).decode(row, data); bad != nil {
			s.selected &^= 1 << i
			err = fmt.Errorf("fov: component %q of entry %d: %w", k.components[i].name, s.ID, bad)
		} else {
			s.selected, s.table, s.row = s.selected|1<<i, t, int32(row)
		}
	}
	return unknown, err
}

// column is the values of one component. Writing a row makes room for it.
type column interface {
	empty() column
	isOf(other column) bool // the same component
	fetch(row int, h zones.Hit) bool
	store(row int, h zones.Hit)
	copy(row int, from column, fromRow int)
	equal(row int, other column, otherRow int) bool
	encode(w *codec.Writer, row int)
	decode(row int, data []byte) error
}

type columnOf[T any] struct {
	*Component[T]
	rows []T
}

func (c *columnOf[T]) at(row int) *T {
	if row >= len(c.rows) {
		c.rows = slices.Grow(c.rows, row+1-len(c.rows))
		c.rows = c.rows[:cap(c.rows)]
	}
	return &c.rows[row]
}

func (c *columnOf[T]) empty() column { return &columnOf[T]{Component: c.Component} }

func (c *columnOf[T]) isOf(other column) bool {
	o, ok := other.(*columnOf[T])
	return ok && o.Component == c.Component
}

func (c *columnOf[T]) fetch(row int, h zones.Hit) bool {
	value, ok := c.Get(h)
	if ok {
		*c.at(row) = value
	}
	return ok
}

func (c *columnOf[T]) store(row int, h zones.Hit) { c.accessor.Set(h, c.rows[row]) }

func (c *columnOf[T]) copy(row int, from column, fromRow int) {
	*c.at(row) = from.(*columnOf[T]).rows[fromRow]
}

func (c *columnOf[T]) equal(row int, other column, otherRow int) bool {
	a, b := &c.rows[row], &other.(*columnOf[T]).rows[otherRow]
	if c.plain {
		return any(*a) == any(*b)
	}
	return reflect.DeepEqual(a, b)
}

func (c *columnOf[T]) encode(w *codec.Writer, row int) { c.codec.Encode(w, &c.rows[row]) }

func (c *columnOf[T]) decode(row int, data []byte) error { return c.codec.Decode(data, c.at(row)) }
