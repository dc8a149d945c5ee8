package trigger

import (
	"errors"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// The errors of regions, for use with [errors.Is]. A bad shape matches
// geom.ErrInvalid, a closed index zones.ErrClosed, and a tick that goes back
// zones.ErrTick.
var (
	// ErrNoRegion refuses a handle that was destroyed, or never made.
	ErrNoRegion = errors.New("trigger: no such region")
	// ErrRegion refuses a region's options.
	ErrRegion = errors.New("trigger: bad region")
	// ErrNotDue is the result of evaluating a region before its time.
	ErrNotDue = errors.New("trigger: region is not due")
)

// Handle names a region. It survives a save and a load, and a destroyed
// region's handle never names a later one. The zero Handle names none.
type Handle uint64

func handleOf(slot, gen uint32) Handle { return Handle(slot)<<32 | Handle(gen) }
func (h Handle) slot() uint32          { return uint32(h >> 32) }
func (h Handle) gen() uint32           { return uint32(h) }

// Target is the kinds of layer that a region watches.
type Target uint8

// The targets.
const (
	Dynamic Target = iota // the default
	Static                // the layers that were added as Static
	Both
)

// Region describes an area to watch. Only Shape is required.
type Region struct {
	// Key is the user's. Every event of the region carries it.
	Key uint64
	// Shape is tested against entries' boxes, those of volumes too.
	Shape geom.Shape
	// Filter selects the entries that count. Disabled ones never do.
	Filter zones.Filter
	// Target applies on top of Filter.Layers: naming a static layer there finds
	// nothing unless Target is Static or Both.
	Target Target

	// Every is the least number of ticks between two evaluations; 0 means 1.
	// To spread the load, the second comes up to Every - 1 ticks late.
	Every int
	// PinPhase forgoes that, so the region keeps the phase of its first tick.
	PinPhase bool

	// ExitMargin keeps an occupant until it is farther than this from the shape.
	// For a geographic shape it is in metres.
	ExitMargin float64
	// Dwell, if not 0, gives one Dwell event for each stay, at the first
	// evaluation that comes this many ticks or more after the Enter.
	Dwell int
	// Swept gives an Enter and then a Leave for an entry whose straight move
	// since the previous fence passed through. With Follow, the move is taken
	// relative to the region. For a geographic shape it is taken the short way
	// round the Earth. It needs Every of 0 or 1.
	Swept bool

	// Follow, if not nil, names an entry whose centre Shape is relative to.
	// While that entry is absent or disabled, the region is empty.
	Follow *zones.Hit
	// SkipFollowed leaves the followed entry itself out.
	SkipFollowed bool
	// FollowRotation turns Shape with that entry's volume, if it has one. A sweep
	// takes the shape as it is turned at the end of the move.
	FollowRotation bool
	// Heading first turns Shape about that entry's centre, as [geom.Shape.Rotate]
	// does. [Regions.SetHeading] changes it and nothing else. It needs Follow.
	Heading geom.Rotation
}

func (d *Region) check() error {
	if err := eval.CheckArea(&d.Shape, d.ExitMargin, d.Follow); err != nil {
		return fmt.Errorf("%w: %w", ErrRegion, err)
	}
	if err := eval.CheckTurning(&d.Shape, d.Follow != nil, d.FollowRotation, d.Heading); err != nil {
		return fmt.Errorf("%w: %w", ErrRegion, err)
	}
	var cause string
	switch {
	case d.Target > Both:
		cause = fmt.Sprintf("unknown Target %d", d.Target)
	case d.Every < 0 || d.Every > math.MaxInt32:
		cause = fmt.Sprintf("Every is %d, and must be a number of ticks from 0 to %d", d.Every, math.MaxInt32)
	case d.Dwell < 0 || d.Dwell > math.MaxInt32:
		cause = fmt.Sprintf("Dwell is %d, and must be a number of ticks from 0 to %d", d.Dwell, math.MaxInt32)
	case d.Swept && !d.Shape.CanCross():
		cause = "Swept needs a shape that can test a move (see geom.Crosser)"
	case d.Swept && d.Every > 1:
		cause = fmt.Sprintf("Swept needs a region that is evaluated every tick, and Every is %d", d.Every)
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrRegion, cause)
}

// detached returns d with nothing that another holder of it can change.
func (d Region) detached() Region {
	if d.Follow != nil {
		d.Follow = new(*d.Follow)
	}
	return d
}

func (d *Region) period() uint64 { return uint64(max(d.Every, 1)) }

// layers returns the layers that d watches, out of all and the static ones.
func (d *Region) layers(all, static zones.LayerSet) zones.LayerSet {
	switch all &= eval.Layers(d.Filter); d.Target {
	case Dynamic:
		return all &^ static
	case Static:
		return all & static
	}
	return all
}

func (d *Region) skips(h zones.Hit) bool { return d.SkipFollowed && d.Follow != nil && *d.Follow == h }

// counts reports whether d looks for an entry, whatever its categories.
func (d *Region) counts(h zones.Hit, static zones.LayerSet) bool {
	return d.layers(1<<h.Layer, static) != 0 && !d.skips(h)
}

// findsSame reports whether d and e find the same entries, given the same occupants.
func (d *Region) findsSame(e *Region) bool {
	return d.Filter == e.Filter && d.Target == e.Target && d.ExitMargin == e.ExitMargin && d.SkipFollowed == e.SkipFollowed &&
		d.FollowRotation == e.FollowRotation && d.Heading == e.Heading &&
		(d.Follow == nil) == (e.Follow == nil) && (d.Follow == nil || *d.Follow == *e.Follow) && d.Shape.Equal(e.Shape)
}
