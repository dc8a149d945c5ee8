package fov

import (
	"errors"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// The errors of this package, for use with [errors.Is]. A bad shape also matches
// geom.ErrInvalid, a closed index matches zones.ErrClosed, and a tick that goes
// back zones.ErrTick.
var (
	// ErrNoObserver refuses an ID that names no observer.
	ErrNoObserver = errors.New("fov: no such observer")
	// ErrObserver refuses an observer's description.
	ErrObserver = errors.New("fov: bad observer")
	// ErrNoRule refuses a predicate whose rule has not been added.
	ErrNoRule = errors.New("fov: no such rule")
	// ErrRegister refuses a component or a rule.
	ErrRegister = errors.New("fov: cannot register")
)

// Frequency says how often an observer refreshes. The zero Frequency is Every(1).
type Frequency struct {
	gap int // ticks between two refreshes
}

// Every returns the frequency of one refresh in n ticks. Every(0) turns an
// observer off, unlike a trigger region's Every of 0.
func Every(n int) Frequency { return Frequency{max(n, math.MinInt+1) - 1} }

// Ticks returns what was given to [Every].
func (f Frequency) Ticks() int { return f.gap + 1 }

// Observer describes a point of view. Only Shape is required.
type Observer struct {
	// Shape is tested against entries' boxes, also those of volumes.
	Shape geom.Shape
	// Filter selects the entries that can be seen. Disabled ones never are.
	Filter zones.Filter
	// Predicate decides on each entry in the shape. Without one, all are seen,
	// with all their components.
	Predicate Predicate

	// The observer refreshes when tick - Start is a multiple of Frequency, and
	// never before Start. Different starts, such as its ID modulo the frequency,
	// spread the load.
	Frequency Frequency
	Start     uint64

	// Follow, if not nil, names an entry whose centre Shape and Eye are relative
	// to. While that entry is absent or disabled, the observer sees nothing.
	Follow *zones.Hit
	// SkipFollowed leaves the followed entry itself out.
	SkipFollowed bool
	// Heading turns Shape and Eye about the followed entry's centre, as [geom.Shape.Rotate]
	// does. [Views.SetHeading] changes it and nothing else. It needs Follow.
	Heading geom.Rotation
	// FollowRotation then turns them with that entry's volume, if it has one.
	FollowRotation bool
	// Travels, in a cell that has a halo, hands the observer over with the followed entry.
	// It then asks no other cell: it sees as far as the halo reaches, and only Shareable
	// components. It needs Follow, and an ID that is unique in the world.
	Travels bool

	// ExitMargin keeps an entry of the last result in view until it is farther
	// than this from the shape. For a geographic shape it is in metres.
	ExitMargin float64
	// Nearest, if not 0, keeps only so many entries: of those that the predicate
	// passes, the nearest to the eye, with ties by ID. It needs Eye or Follow. For a
	// geographic shape, distances are along the ground.
	Nearest int
	// Eye is where distances are measured from. If it is nil, that is the centre
	// of the followed entry, or else of the shape's bounds.
	Eye *geom.Vec

	// Occluders, if not nil, selects the entries that block sight: volumes by their true
	// shapes, and others by their boxes. An entry is hidden if the segment from the eye to
	// its centre touches one, other than itself and the followed entry. It needs Eye or Follow.
	// In a cell, only occluders in the index that is searched count: see docs/views.md.
	Occluders *zones.Filter
	// Detailed makes results say more of what changed: they tell [Teleported] from
	// [Moved], and set [Seen.Updated]. Unless the observer Travels, the teleport of
	// another cell's entry counts as a move.
	Detailed bool
}

// sight is the part of a description that decides what is seen.
type sight struct {
	shape     geom.Shape
	filter    zones.Filter
	predicate Predicate
	test      test // predicate, ready to call; nil without one
	margin    float64
	nearest   int
	eye       geom.Vec
	followed  zones.Hit
	heading   geom.Rotation
	occluders zones.Filter

	hasEye, follows, skip, turns, occluded, detailed, travels bool
}

// spec is an Observer that shares nothing with its caller.
type spec struct {
	sight
	frequency Frequency
	start     uint64
}

func specOf(o *Observer) spec {
	s := spec{frequency: o.Frequency, start: o.Start, sight: sight{
		shape: o.Shape, filter: o.Filter, predicate: o.Predicate,
		margin: o.ExitMargin, nearest: o.Nearest, skip: o.SkipFollowed,
		heading: o.Heading, turns: o.FollowRotation, detailed: o.Detailed, travels: o.Travels,
	}}
	if o.Occluders != nil {
		s.occluded, s.occluders = true, *o.Occluders
	}
	if o.Follow != nil {
		s.follows, s.followed = true, *o.Follow
	}
	if o.Eye != nil {
		s.hasEye, s.eye = true, *o.Eye
	}
	return s
}

func (s *spec) observer() Observer {
	o := Observer{
		Shape: s.shape, Filter: s.filter, Predicate: s.predicate, Frequency: s.frequency,
		Start: s.start, SkipFollowed: s.skip, ExitMargin: s.margin, Nearest: s.nearest,
		Heading: s.heading, FollowRotation: s.turns, Detailed: s.detailed, Travels: s.travels,
	}
	if s.occluded {
		o.Occluders = new(s.occluders)
	}
	if s.follows {
		o.Follow = new(s.followed)
	}
	if s.hasEye {
		o.Eye = new(s.eye)
	}
	return o
}

func (s *spec) check() error {
	if n := s.frequency.Ticks(); n < 0 || n > math.MaxInt32 {
		return fmt.Errorf("%w: Frequency is Every(%d)", ErrObserver, n)
	}
	return s.sight.check()
}

func (l *sight) check() error {
	var follow *zones.Hit
	if l.follows {
		follow = &l.followed
	}
	cause := eval.CheckArea(&l.shape, l.margin, follow)
	if cause == nil {
		cause = eval.CheckTurning(&l.shape, l.follows, l.turns, l.heading)
	}
	switch {
	case cause != nil:
	case l.predicate.err != nil:
		cause = l.predicate.err
	case l.nearest < 0 || l.nearest > math.MaxInt32:
		cause = fmt.Errorf("the value of Nearest is %d", l.nearest)
	case l.nearest > 0 && !l.hasEye && !l.follows:
		cause = errors.New("with Nearest, Eye or Follow must say where to measure from")
	case l.travels && !l.follows:
		cause = errors.New("with Travels, Follow must name the entry to go with")
	case l.occluded && !l.hasEye && !l.follows:
		cause = errors.New("with Occluders, Eye or Follow must say where to look from")
	case l.hasEye && geom.Point(l.eye).Check() != nil:
		cause = fmt.Errorf("%w: Eye is %v", geom.ErrInvalid, l.eye)
	default:
		return nil
	}
	return fmt.Errorf("%w: %w", ErrObserver, cause)
}

// rotation returns how l is turned, given how the followed entry is.
func (l *sight) rotation(facing geom.Rotation) geom.Rotation {
	if l.turns {
		return facing.Compose(l.heading)
	}
	return l.heading
}

// never is the next turn of an observer that has none. It is also a real tick,
// so an observer that seems due then is asked again.
const never = math.MaxUint64

// turn returns the first tick from the given one on at which s refreshes.
func (s *spec) turn(from uint64) (tick uint64, ok bool) {
	n := uint64(s.frequency.Ticks())
	switch {
	case n == 0:
		return never, false
	case from <= s.start:
		return s.start, true
	case n == 1:
		return from, true
	}
	if tick = from + (n-(from-s.start)%n)%n; tick < from {
		return never, false
	}
	return tick, true
}
