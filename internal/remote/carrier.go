package remote

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/zones"
)

// Carrier is an evaluator whose state about an entry goes with that entry to another cell.
type Carrier interface {
	// Over reports whether it evaluates that index.
	Over(hub *cut.Hub) bool
	// Export writes what goes with each entry, which may be nothing. It changes nothing, since
	// the entry may stay after all. It is for a job that reads the evaluator's resource.
	Export(leaving map[zones.Hit]*codec.Writer)
	// Transfer applies a tick's handovers, from a job that writes the resource and reads
	// the index. It goes on past an arrival that it cannot read, and returns why.
	Transfer(t *Transfer) error
}

// Transfer is the net effect of the handovers that a cell applies in one tick, in the
// order in which it takes effect.
type Transfer struct {
	Tick   uint64
	Shapes *geom.Registry

	Left     map[zones.Hit]bool // what was exported with these is dropped, with no event
	Arrivals []Arrival
	Removed  map[zones.Hit]bool // by the cell that they came from; what follows them ends
}

// Arrival is what [Carrier.Export] wrote for an entry, if that was anything.
type Arrival struct {
	zones.Hit
	Data []byte
}

// CarrierLink is embedded in an evaluator, to give this module's packages its [Carrier].
type CarrierLink struct{ c Carrier }

// NewCarrierLink returns the link to c.
func NewCarrierLink(c Carrier) CarrierLink { return CarrierLink{c} }

func (l CarrierLink) carrier() Carrier { return l.c }

// CarrierOf returns the cell's side of a *trigger.Regions or a *trigger.Pairs.
func CarrierOf(evaluator interface{ carrier() Carrier }) Carrier { return evaluator.carrier() }

// Volumes is a layer's set of volumes, which are handed over and copied with their entries.
type Volumes interface {
	// Export appends a volume's description, or nothing if there is none.
	Export(b []byte, id uint64) []byte
	// Import makes that the volume of an entry, unless it is already. With no data it
	// removes the volume, if there is one.
	Import(id, categories uint64, data []byte) error
	// Removing reports whether a volume has been removed, and its layer is yet to be told.
	Removing(id uint64) bool
}

// VolumesOf returns a layer's set of volumes, or nil.
func VolumesOf(hub *cut.Hub, layer zones.LayerID) Volumes {
	v, _ := hub.Volumes.Of(int(layer)).(Volumes)
	return v
}

// Watcher is a [Carrier] that has fixed shapes which take copies in.
type Watcher interface {
	// Watched yields their bounds. It is safe for concurrent use.
	Watched(yield func(geom.Box) bool)
}
