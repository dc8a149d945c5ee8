// Package savefile encodes an index's saves, and the logs of its journal, which
// are made of the same frames. docs/formats.md gives the layout.
//
//   - Write a save: [NewWriter].
//   - Read one: [Read].
//   - Write a log: [NewDraft], [NewLogWriter].
//   - Play logs over a save: [NewReplay].
package savefile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// The reasons for refusing a save.
var (
	ErrCorrupt  = errors.New("save is damaged")
	ErrVersion  = errors.New("save is from a newer version")
	ErrTooLarge = errors.New("save is too large")
)

// The limits of the format.
const (
	MaxLayers      = 63
	MaxName        = 255
	MaxSections    = 4096
	MaxSectionSize = 1 << 30
)

const (
	// The first byte is not text, and the last is one that a text-mode copy changes.
	magic    = "\x89VICIN\r\n"
	logMagic = "\x89VICLG\r\n"
	version  = 1

	// maxPayload is the most that a length can make a reader allocate on trust.
	maxPayload = 1 << 18
	frameRows  = 2048 // of the widest kind, these fill half of maxPayload
	frameHead  = 5    // kind and length
	sumSize    = 4
)

// The kinds of frame.
const (
	frameWorld   = 'W'
	frameEntries = 'E'
	frameChanges = 'C'
	frameSection = 'S'
	frameData    = 'D'
	frameEnd     = 'Z'

	// Only in a log.
	frameHeader = 'H'
	frameSynced = 'Y'
	frameTick   = 'T'
	frameCommit = 'V'
)

// A layer's flags.
const (
	layerStatic = 1 << iota
	layerVersioned
)

// The optional columns of a frame of rows.
const (
	hasHeights = 1 << iota
	hasCategories
	hasState
)

// Change says how a row relates to the rows before it.
type Change uint8

// The changes. Every entry of the cut is Added.
const (
	Added Change = iota
	Updated
	Teleported
	Removed
)

// stateDisabled is the bit above the Change in a row's state.
const stateDisabled = 4

// Layer describes a layer.
type Layer struct {
	Name              string
	Static, Versioned bool
	Margin            float64
}

var (
	order = binary.LittleEndian
	// The table is shared and never changes; most processors do this sum in hardware.
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func rowSize(columns byte) int {
	size := 8 + 4*8
	if columns&hasHeights != 0 {
		size += 2 * 8
	}
	if columns&hasCategories != 0 {
		size += 8
	}
	if columns&hasState != 0 {
		size++
	}
	return size
}
