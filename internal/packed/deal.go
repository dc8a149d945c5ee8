package packed

import (
	"math"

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
	// After a deal: the plane between each hand and the one before it, and
	// whether any cut went through a crowd of cards that it could not tell apart.
	cuts  [simd.Lanes]handCut
	blind bool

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
	d.cards, d.hands, d.crowd, d.blind = cards, k, 5+len(cards)/k/8, false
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
	d.kernels.Span(cards, &least, &most)
	side := [3]float64{float64(most[0] - least[0]), float64(most[1] - least[1]), float64(most[2] - least[2])}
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

// sort orders a range of the cards along an axis, by counting, well enough to
// be cut at some ranks.
func (d *dealer) sort(first, end, axis int, least, most float32, ranks []int) {
	cards := d.cards[first:end]
	steps := min(len(cards)/2+2, 256)
	scale := (float32(steps) - 0.5) / (most - least)
	if !(scale > 0 && scale <= math.MaxFloat32) { // a pile, or an overflow
		d.blind = true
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
