package chaos

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// numbered is a layer whose entries each carry a number, in their categories. An
// entry's box follows from its number, so a torn one shows. They lie among the
// scene's entities but are disabled, and so no region may report them.
type numbered struct {
	layer     *zones.Layer
	positions positions
}

type positions []scene.Region

func (s positions) box(value uint64) geom.Box {
	p := s[value%uint64(len(s))].Center()
	return geom.Box{Min: p, Max: p}
}

func newNumbered(index *zones.Index, o zones.LayerOptions, s positions, n int, value func(id uint64) uint64) (numbered, error) {
	layer, err := index.AddLayer(o)
	if err != nil {
		return numbered{}, err
	}
	return numbered{layer, s}, layer.Write(func(e *zones.Editor) (err error) {
		for id := range uint64(n) {
			err = errors.Join(err, e.Add(id, s.box(value(id)), value(id)), e.Disable(id))
		}
		return err
	}).Wait()
}

func (m numbered) read(snap zones.Snapshot, id uint64) (uint64, error) {
	e, err := snap.Get(zones.Hit{ID: id, Layer: m.layer.ID()})
	if err == nil && (e.Box != m.positions.box(e.Categories) || !e.Disabled) {
		err = fmt.Errorf("torn entry %+v", e)
	}
	if err != nil {
		return 0, fmt.Errorf("layer %q, ID %d: %w", m.layer.Options().Name, id, err)
	}
	return e.Categories, nil
}
