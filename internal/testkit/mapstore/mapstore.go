// Package mapstore keeps components in maps by ID, for the programs that check cells.
package mapstore

import (
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/zones"
)

// Shared empties *m and returns an accessor for a component that other cells may
// see. It reads *m on each call, so a load may replace the map.
func Shared[T any](name string, m *map[uint64]T) fov.Accessor[T] {
	*m = map[uint64]T{}
	return fov.Accessor[T]{
		Name: name, Shareable: true,
		Get:    func(h zones.Hit) (T, bool) { v, ok := (*m)[h.ID]; return v, ok },
		Set:    func(h zones.Hit, v T) { (*m)[h.ID] = v },
		Delete: func(h zones.Hit) { delete(*m, h.ID) },
	}
}

// Private is Shared for a component that travels only in a handover. It calls
// repeated if the entry was here already. Two copies have one box and soon merge,
// so only the arrival shows that there were two.
func Private[T any](name string, m *map[uint64]T, repeated func(id uint64)) fov.Accessor[T] {
	a := Shared(name, m)
	a.Shareable = false
	a.Set = func(h zones.Hit, v T) {
		if _, has := (*m)[h.ID]; has {
			repeated(h.ID)
		}
		(*m)[h.ID] = v
	}
	return a
}
