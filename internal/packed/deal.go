package packed

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/simd"
)

// card is an entry being dealt to a page or a leaf. Its centre is rounded,
// relative to an origin nearby, which is enough to choose its neighbours.
type card = simd.Point

func setCard(c *card, x, y, z float64, origin *box, slot uint32, id uint64) {
	c.At[0], c.At[1], c.At[2] = float32(x-origin[0][0]), float32(y-origin[0][1]), float32(z-origin[1][0])
	c.Slot, c.ID = slot, id
}

// handStart returns the first of n cards that goes to a hand, out of k.
func handStart(hand, k, n int) int { return hand * n / k }

// dealer orders up to a node's worth of cards so that equal runs of them, the
// hands, each lie close together.
type dealer struct {
	kernels simd.Set
	spare   []card
	keys    []uint8
	// After a deal: the plane between each hand and the one before it, and how far
	// from the origin a cut went through a crowd that it could not tell apart.
	// Near it they truly tie. Far away, rounding may have made them.
	cuts [simd.Lanes]handCut
	tied float32

	cards []card
	hands int
	crowd int // the most cards beside a cut that may stay in any order
}

// handCut divides the hands in [lo, hi).
type handCut struct {
	lo, hi, axis int
	at           float32
}

// deal orders cards into k hands, for k up to 16.
func (d *dealer) deal(cards []card, k int) {
	d.spare, d.keys = sized(d.spare, len(cards)), sized(d.keys, len(cards))
	d.cards, d.hands, d.crowd, d.tied = cards, k, 5+len(cards)/k/8, 0
	d.divide(0, k)
}

func (d *dealer) start(hand int) int { return handStart(hand, d.hands, len(d.cards)) }

// divide cuts some hands' cards into strips across their longest side, as many
// as make the hands about square, and then divides each strip.
func (d *dealer) divide(lo, hi int) {
	if hi-lo < 2 {
		return
	}
	first := d.start(lo)
	cards := d.cards[first:d.start(hi)]
	var least, most simd.Quad
	side := d.measure(cards, &least, &most)
	axis, strips := widest(&side), 1
	for made := 1; made < hi-lo; made *= 2 {
		next := widest(&side)
		if side[next] /= 2; next == axis {
			strips = min(2*strips, hi-lo)
		}
	}

	var hands, ranks [simd.Lanes + 1]int
	for strip := range strips + 1 {
		hands[strip] = lo + handStart(strip, strips, hi-lo)
		ranks[strip] = d.start(hands[strip])
	}
	d.sort(first, first+len(cards), axis, least[axis], most[axis], ranks[1:strips])
	at := least[axis]
	for strip := 1; strip < strips; strip++ {
		at = max(at, d.cards[ranks[strip]].At[axis]) // the order is rough, and the cuts must not cross
		d.cuts[hands[strip]] = handCut{lo, hi, axis, at}
	}
	for strip := range strips {
		d.divide(hands[strip], hands[strip+1])
	}
}

// measure finds the box around some cards, and returns its sides as they would be
// without an outlier.
func (d *dealer) measure(cards []card, least, most *simd.Quad) (side [3]float64) {
	const far = 1e37 // twice this does not overflow
	d.kernels.Span(cards, least, most)
	for axis := range side {
		if least[axis] < -far || most[axis] > far {
			for i := range cards {
				cards[i].At[axis] = min(max(cards[i].At[axis], -far), far)
			}
			d.kernels.Span(cards, least, most)
		}
		side[axis] = float64(most[axis] - least[axis])
	}
	if longest := side[widest(&side)]; longest <= 16*(side[0]+side[1]+side[2]-longest) {
		return side
	}
	// So thin a box may be one outlier's doing. A sample without its ends can tell.
	var sample [9]float32
	var trimmed [3]float64
	for axis := range side {
		for i := range sample {
			sample[i] = cards[i*len(cards)/len(sample)].At[axis]
		}
		slices.Sort(sample[:])
		trimmed[axis] = float64(sample[len(sample)-2] - sample[1])
	}
	if trimmed == [3]float64{} {
		return side
	}
	return trimmed
}

// sort orders a range of the cards along an axis, by counting, well enough to
// be cut at some ranks.
func (d *dealer) sort(first, end, axis int, least, most float32, ranks []int) {
	cards := d.cards[first:end]
	steps := min(len(cards)/2+2, 256)
	scale := (float32(steps) - 0.5) / (most - least)
	if !(scale > 0 && scale <= math.MaxFloat32) {
		if d.tied = max(d.tied, least, -least); least != most { // not a pile, but too close to scale
			d.tied = float32(inf)
		}
		return
	}
	var next [256]uint16
	keys, spare := d.keys[:len(cards)], d.spare[:len(cards)]
	copy(spare, cards)
	for i := range cards {
		key := uint8(int32((cards[i].At[axis] - least) * scale))
		keys[i] = key
		next[key]++
	}
	var sum uint16
	for key, count := range next[:steps] {
		next[key], sum = sum, sum+count
	}
	for i, key := range keys {
		cards[next[key]] = spare[i]
		next[key]++
	}

	// Where the density varies, one step may hold a crowd. If a cut goes through
	// it, it is sorted by itself, over a range that is many times smaller.
	for i := 0; i < len(ranks); i++ {
		key := uint8(int32((d.cards[ranks[i]].At[axis] - least) * scale))
		from, to := first, first+int(next[key])
		if key > 0 {
			from += int(next[key-1])
		}
		if to-from > d.crowd {
			j := i + 1
			for j < len(ranks) && ranks[j] < to {
				j++
			}
			var lo, hi simd.Quad
			d.kernels.Span(d.cards[from:to], &lo, &hi)
			d.sort(from, to, axis, lo[axis], hi[axis], ranks[i:j])
			i = j - 1
		}
	}
}

// cellOf returns a hand's part of a cell, given the cards' origin. Neighbours
// work out their common border alike, so the parts leave no gap.
func (d *dealer) cellOf(hand int, cell, origin *box) box {
	part := *cell
	for after := 1; after < d.hands; after++ {
		c := &d.cuts[after]
		if hand < c.lo || hand >= c.hi {
			continue
		}
		plane, i := c.axis/2, c.axis%2
		at := min(max(float64(c.at)+origin[plane][i], cell[plane][i]), -cell[plane][i+2])
		if hand < after {
			part[plane][i+2] = max(part[plane][i+2], -at)
		} else {
			part[plane][i] = max(part[plane][i], at)
		}
	}
	return part
}

func widest(side *[3]float64) (axis int) {
	for a := 1; a < len(side); a++ {
		if side[a] > side[axis] {
			axis = a
		}
	}
	return axis
}
