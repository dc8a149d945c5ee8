package packed

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/geom"
)

// MaxEntries is the most that one tree holds. It keeps a page and a lane, or
// a slot and a hash tag, within 32 bits.
const MaxEntries = 1 << 28

// The reasons for refusing a write.
var (
	ErrExists   = errors.New("ID already present")
	ErrNotFound = errors.New("ID not found")
	ErrFull     = fmt.Errorf("tree is full at %d entries", MaxEntries)
)

// Record is everything stored for one ID.
type Record struct {
	ID         uint64
	Box        geom.Box
	Categories uint64
	// Leg changes when the entry teleports or is added again, so equal legs in
	// two versions mean that it travelled from one box to the other, within the
	// limits that [Tree.Step] states.
	Leg      uint32
	Disabled bool
}

// Op is a kind of write.
type Op uint8

// The writes. Those up to OpMove only change the box of a present entry whose
// categories stay the same, and so can take the fast path.
const (
	OpPut Op = iota
	OpUpdate
	OpMove
	OpAdd
	OpTeleport
	OpRemove
	OpTryRemove
	OpEnable
	OpDisable
	opAddDisabled // only the fold makes this
)

func (o Op) String() string {
	return [...]string{"put", "update", "move", "add", "teleport", "remove", "remove", "enable", "disable", "add"}[o]
}

func (o Op) creates() bool   { return o == OpPut || o == OpAdd }
func (o Op) breaksLeg() bool { return o >= OpTeleport && o <= OpTryRemove }

// Write is one change to one ID. Its box has been checked.
type Write struct {
	ID         uint64
	Box        geom.Box
	Categories uint64
	Op         Op
}

// Refusal is a write that did not fit the entry's state.
type Refusal struct {
	ID  uint64
	Op  Op
	Err error
}

// Describe says which write err refused.
func Describe(op Op, id uint64, err error) error { return fmt.Errorf("%v ID %d: %w", op, id, err) }

// Apply is the one definition of what each write does to a record. It reports
// whether the entry is present afterwards; on an error r is unchanged.
func (r *Record) Apply(present bool, w *Write, leg uint32) (bool, error) {
	switch {
	case !present && w.Op.creates():
		*r = Record{ID: w.ID, Box: w.Box, Categories: w.Categories, Leg: leg}
		return true, nil
	case !present && w.Op == OpTryRemove:
		return false, nil
	case !present:
		return false, ErrNotFound
	}
	switch w.Op {
	case OpAdd:
		return true, ErrExists
	case OpPut, OpUpdate:
		r.Box, r.Categories = w.Box, w.Categories
	case OpMove:
		r.Box = w.Box
	case OpTeleport:
		r.Box, r.Leg = w.Box, leg
	case OpEnable, OpDisable:
		r.Disabled = w.Op == OpDisable
	default:
		return false, nil
	}
	return true, nil
}

// Merge returns the union of category masks.
func Merge(categories []uint64) (all uint64) {
	for _, c := range categories {
		all |= c
	}
	return all
}
