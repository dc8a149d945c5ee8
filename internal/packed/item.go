package packed

// item is an entry being sorted or routed, by its exact centre.
type item struct {
	centre [3]float64
	slot   uint32
}

// centre returns the middle of a slot's box. Halving first cannot overflow.
func (v *Version) centre(slot uint32) (x, y, z float64) {
	e := &v.boxes[slot<<(v.shift&1)]
	if x, y = e[0]/2-e[2]/2, e[1]/2-e[3]/2; v.shift != 0 {
		e = &v.boxes[2*slot+1]
		z = e[0]/2 - e[2]/2
	}
	return x, y, z
}

// itemsOf appends an item for each slot.
func (v *Version) itemsOf(dst []item, slots []uint32) []item {
	v.prefetchBoxes(slots)
	first := len(dst)
	dst = sized(dst, first+len(slots))
	for i, slot := range slots {
		it := &dst[first+i]
		it.slot = slot
		it.centre[0], it.centre[1], it.centre[2] = v.centre(slot)
	}
	return dst
}
