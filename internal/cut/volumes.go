package cut

import (
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
)

// Volumes is a layer's set of volumes, for the packages that do not import trigger.
// An entry has a body if it is a volume's, and still has the box that the volume gave it.
type Volumes interface {
	// Body returns the true shape of an entry of the cut. It is for jobs that read the index.
	Body(id uint64, box geom.Box) (body geom.Body, ok bool)
	// Rotation returns how an entry's volume is turned in the cut, for the same jobs.
	Rotation(id uint64) geom.Rotation
	// Version returns a number that differs between two cuts in which some volume does.
	Version() uint64
	// BodyAt is Body for any goroutine, in a world that follows the cut seq. It reports
	// known as false if that is too long ago.
	BodyAt(seq, id uint64, box geom.Box) (body geom.Body, ok, known bool)
}

// VolumeSets is an index's sets of volumes. It is safe for concurrent use.
type VolumeSets struct{ byLayer atomic.Pointer[[]Volumes] }

// Add gives a layer its set.
func (s *VolumeSets) Add(layer int, v Volumes) {
	for {
		old, sets := s.byLayer.Load(), make([]Volumes, layer+1)
		if old != nil {
			sets = append(slices.Clone(*old), sets[min(len(*old), len(sets)):]...)
		}
		if sets[layer] = v; s.byLayer.CompareAndSwap(old, &sets) {
			return
		}
	}
}

// Of returns a layer's set, or nil.
func (s *VolumeSets) Of(layer int) Volumes {
	if sets := s.byLayer.Load(); sets != nil && layer < len(*sets) {
		return (*sets)[layer]
	}
	return nil
}

// Rotation returns how an entry's volume is turned in the cut. A plain entry is not.
func (s *VolumeSets) Rotation(layer int, id uint64) geom.Rotation {
	if v := s.Of(layer); v != nil {
		return v.Rotation(id)
	}
	return geom.Rotation{}
}
