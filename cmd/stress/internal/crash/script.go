// Package crash runs a journaled world in a child process, kills it again and again, and
// checks what each recovery finds against an oracle in the parent.
package crash

import (
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// The world's layers, after the default one of the entities.
const (
	volumeLayer zones.LayerID = 1 + iota
	ledgerLayer               // Versioned
)

const (
	regionCount, regionSide, dwell = 100, 60, 3
	volumeCount, volumeSide        = 100, 30
	volumeArea                     = 400 // the side of the square that they move in

	writers    = 8
	ledgerHead = 3   // entries that every commit of a writer moves,
	ledgerRing = 500 // and entries of which it moves one, in turn
)

// script is the input of one life's ticks. It differs from life to life, so a tick that
// is lost and played again has other events.
type script struct {
	Seed     uint64
	Life     int
	Entities int
}

// tickInput is what the program does before a fence.
type tickInput struct {
	entities []placement
	regions  []placement // by key
	volumes  []placement
}

type placement struct {
	id   uint64
	box  geom.Box
	gone bool
}

// square has whole coordinates and an even side, so that its centre is exact.
func square(rng *rand.Rand, area, side int) geom.Box {
	x, y := float64(rng.IntN(area)), float64(rng.IntN(area))
	return geom.Rect(x, y, x+float64(side), y+float64(side))
}

// input places everything at tick 1, and a few of each kind later.
func (s script) input(tick uint64) (in tickInput) {
	rng := rand.New(rand.NewPCG(s.Seed, uint64(s.Life)<<32|tick))
	world := int(10 * math.Sqrt(float64(s.Entities)))
	place := func(count, area, side int, removes bool) (list []placement) {
		first, step := 0, 1
		if tick > 1 {
			first, step = rng.IntN(min(count, 20)), 20
		}
		for id := first; id < count; id += step {
			list = append(list, placement{uint64(id), square(rng, area, side), removes && tick > 1 && rng.IntN(16) == 0})
		}
		return list
	}
	return tickInput{place(s.Entities, world, 2, true), place(regionCount, world, regionSide, false), place(volumeCount, volumeArea, volumeSide, true)}
}

// ledgerID names one of a writer's entries.
func ledgerID(writer, place int) uint64 { return uint64(writer*(ledgerHead+ledgerRing) + place) }

// ledgerBox is where a writer's commit with some number, from 1, puts its entries.
func ledgerBox(commit uint64) geom.Box { return geom.Point(geom.Vec{X: float64(commit)}) }

func ringPlace(commit uint64) int { return ledgerHead + int(commit%ledgerRing) }
