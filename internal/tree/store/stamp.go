package store

import (
	"sync/atomic"
)

// StampStep is the distance between teleport stamps.
//
// An entry's stamp changes when it teleports or is added again. In general that
// takes a new one from the tree's counter, and a column of stamps in each version.
// A fence instead toggles the stamp's lowest bit, which has a bitmap of its own.
const StampStep = 2

// teleportStamp returns a slot's stamp. Other workers may be toggling its neighbours'.
func (v *Version) teleportStamp(slot uint32) uint32 {
	stamp := v.BaseStamp + v.toggleOf(slot)
	if v.Stamps != nil {
		stamp += v.Stamps[slot]
	}
	return stamp
}

func (v *Version) toggleOf(slot uint32) uint32 {
	return uint32(atomic.LoadUint64(&v.toggles[slot/RunSlots]) >> (slot % RunSlots) & 1)
}

// NeedsStamps reports whether storing a stamp needs the column.
func (v *Version) NeedsStamps(stamp uint32) bool { return stamp&^1 != v.BaseStamp }

func (v *Version) setTeleportStamp(slot, stamp uint32) {
	if v.Stamps != nil {
		v.Stamps[slot] = stamp&^1 - v.BaseStamp
	}
	switch word, bit := &v.toggles[slot/RunSlots], uint64(1)<<(slot%RunSlots); {
	case stamp&1 > v.toggleOf(slot):
		atomic.OrUint64(word, bit)
	case stamp&1 < v.toggleOf(slot):
		atomic.AndUint64(word, ^bit)
	}
}

// Continues reports whether a live slot has the ID and the stamp that it had in an earlier version.
func (v *Version) Continues(from *Version, slot uint32) bool {
	return from.Live(slot) && from.IDs[slot] == v.IDs[slot] && from.teleportStamp(slot) == v.teleportStamp(slot)
}
