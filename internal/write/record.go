// Package write defines the writes, what each does to an entry, and the buffers
// that hold them until a tree applies them.
package write

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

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
	// TeleportStamp changes when the entry teleports or is added again, so equal stamps in
	// two versions mean that it travelled from one box to the other, within the
	// limits that [Tree.Step] states.
	TeleportStamp uint32
	Disabled      bool
}

// Op is a kind of write.
type Op uint8

// The writes. Those up to OpMove only change the box of a present entry whose
// categories stay the same, and so can take the fast path.
const (
	OpPut Op = iota
	OpUpdate
	OpPlace
	OpMove
	OpAdd
	OpTeleport
	OpRemove
	OpTryRemove
	OpEnable
	OpDisable
	OpAddDisabled // only the fold makes this
)

func (o Op) String() string {
	return [...]string{"put", "update", "place", "move", "add", "teleport", "remove", "remove", "enable", "disable", "add"}[o]
}

func (o Op) Creates() bool   { return o == OpPut || o == OpPlace || o == OpAdd }
func (o Op) Retags() bool    { return o <= OpUpdate }
func (o Op) Removes() bool   { return o == OpRemove || o == OpTryRemove }
func (o Op) Teleports() bool { return o >= OpTeleport && o <= OpTryRemove }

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

// Apply is the one definition of what each write does to a record. It reports
// whether the entry is present afterwards; on an error r is unchanged.
func (r *Record) Apply(present bool, w *Write, stamp uint32) (bool, error) {
	switch {
	case !present && w.Op.Creates():
		*r = Record{ID: w.ID, Box: w.Box, Categories: w.Categories, TeleportStamp: stamp}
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
	case OpPlace, OpMove:
		r.Box = w.Box
	case OpTeleport:
		r.Box, r.TeleportStamp = w.Box, stamp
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

func Flat(b *geom.Box) bool { return b.Min.Z == 0 && b.Max.Z == 0 }

// Valid is geom.Box.Check in a form that inlines.
func Valid(b *geom.Box) bool {
	const top = math.MaxFloat64
	return b.Min.X <= b.Max.X && b.Min.Y <= b.Max.Y && b.Min.Z <= b.Max.Z &&
		b.Min.X >= -top && b.Min.Y >= -top && b.Min.Z >= -top &&
		b.Max.X <= top && b.Max.Y <= top && b.Max.Z <= top
}

// Hash scatters IDs, consecutive ones too.
func Hash(id, seed uint64) uint64 {
	hi, lo := bits.Mul64(id^seed, 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0xd1342543de82ef95
}

// Describe says which write err refused.
func Describe(op Op, id uint64, err error) error { return fmt.Errorf("%v ID %d: %w", op, id, err) }
