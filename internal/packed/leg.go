package packed

import "sync/atomic"

// An entry's leg changes when it teleports or is added again. In general that
// takes a stamp from the tree's counter, and a column of stamps in each version.
// [Tree.Step] instead flips the leg's lowest bit, which has a bitmap of its own.
const legStep = 2 // between stamps

// legOf returns a slot's leg. Other workers may be flipping its neighbours'.
func (v *Version) legOf(slot uint32) uint32 {
	leg := v.firstLeg + v.flip(slot)
	if v.legs != nil {
		leg += v.legs[slot]
	}
	return leg
}

func (v *Version) flip(slot uint32) uint32 {
	return uint32(atomic.LoadUint64(&v.flips[slot/runSlots]) >> (slot % runSlots) & 1)
}

// stamped reports whether storing a leg needs the column.
func (v *Version) stamped(leg uint32) bool { return leg&^1 != v.firstLeg }

func (v *Version) setLeg(slot, leg uint32) {
	if v.legs != nil {
		v.legs[slot] = leg&^1 - v.firstLeg
	}
	switch word, bit := &v.flips[slot/runSlots], uint64(1)<<(slot%runSlots); {
	case leg&1 > v.flip(slot):
		atomic.OrUint64(word, bit)
	case leg&1 < v.flip(slot):
		atomic.AndUint64(word, ^bit)
	}
}
