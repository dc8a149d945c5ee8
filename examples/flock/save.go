package main

import (
	"encoding/binary"
	"io"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// section holds the velocities. It needs no Resource, as save and load run between ticks.
func (f *flock) section() zones.Section {
	return zones.Section{
		Name: "velocities",
		Save: func() ([]byte, error) { return binary.Append(nil, binary.LittleEndian, f.velocities) },
		Load: func(data []byte) (func(), error) {
			velocities := make([]geom.Vec, len(data)/binary.Size(geom.Vec{}))
			_, err := binary.Decode(data, binary.LittleEndian, velocities)
			return func() { f.velocities = velocities }, err
		},
	}
}

func (f *flock) save(w io.Writer) error { return f.index.Save(w, f.section()) }

// load takes the places from the index, which keeps them exactly.
func (f *flock) load(r io.Reader) (err error) {
	if f.tick, err = f.index.Load(r, f.section()); err != nil {
		return err
	}
	snap := f.index.Snapshot()
	defer snap.Release()
	f.places, f.steered = make([]geom.Vec, len(f.velocities)), make([]geom.Vec, len(f.velocities))
	for id := range f.places {
		boid, err := snap.Get(zones.Hit{ID: uint64(id)})
		if err != nil {
			return err
		}
		f.places[id] = boid.Box.Min
	}
	return nil
}
