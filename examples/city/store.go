package main

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// lot is the game's own idea of a block.
type lot struct {
	ID           uint64
	X, Y         float64
	Facing       geom.Vec
	Width, Depth int
}

// street is a chunk of the store. Its lots change together.
type street struct {
	Lots  []lot
	Flags zones.ChunkFlags
}

// store is the game's data. The index only holds a box for each lot.
type store struct {
	resource deps.Resource // guards streets
	streets  []street
	changed  atomic.Bool // read by Sync outside any job
}

// flag records a change. Workers may flag different streets at once.
func (s *store) flag(st *street, flags zones.ChunkFlags) {
	st.Flags |= flags
	s.changed.Store(true)
}

func (s *store) source() zones.Source {
	return zones.Source{Resource: &s.resource, Changed: s.changed.Load, Chunks: s.chunks, Synced: s.synced}
}

func (s *store) chunks(all bool) iter.Seq[zones.Chunk] {
	return func(yield func(zones.Chunk) bool) {
		for _, st := range s.streets {
			if (all || st.Flags != 0) && !yield(zones.Chunk{Flags: st.Flags, Len: len(st.Lots), Block: st.block}) {
				return
			}
		}
	}
}

func (st street) block(i int) zones.Block {
	l := st.Lots[i]
	return zones.Block{ID: l.ID, Center: geom.Vec{X: l.X, Y: l.Y}, Direction: l.Facing, Width: l.Width, Depth: l.Depth}
}

// synced drops deleted streets, now that the index has, and clears the flags.
func (s *store) synced() {
	s.streets = slices.DeleteFunc(s.streets, func(st street) bool { return st.Flags&zones.Deleted != 0 })
	for i := range s.streets {
		s.streets[i].Flags &= zones.Temporary
	}
	s.changed.Store(false)
}

// section saves the store with the index, from the same tick.
func (s *store) section() zones.Section {
	return zones.Section{
		Name:     "streets",
		Resource: &s.resource,
		Save:     func() ([]byte, error) { return json.Marshal(s.streets) },
		Load: func(data []byte) (func(), error) {
			var streets []street
			if err := json.Unmarshal(data, &streets); err != nil {
				return nil, fmt.Errorf("decode streets: %w", err)
			}
			return func() {
				s.streets = streets
				s.changed.Store(true) // flags may have been saved with them
			}, nil
		},
	}
}
