package main

import (
	"github.com/vicinity/vicinity/cmd/stress/internal/chaos"
	"github.com/vicinity/vicinity/cmd/stress/internal/run"
)

func (t *table) chaos(c *chaos.Counts) {
	if c == nil {
		return
	}
	t.row("chaos\t%d yields and %d stalls in %d of %d windows; a tick ended during %d stalls", c.Yields, c.Stalls, len(c.Windows), chaos.Windows, c.Overtaken)
	t.row("\t%d snapshots never released, %d checks of old snapshots", c.Unreleased, c.Rereads)
	t.row("\t%d panics, %d region edits in mid-tick, %d forced collections", c.Panics, c.RegionEdits, c.Collections)
	t.row("\t%d Versioned commits and %d conflicts, %d single writes", c.Commits, c.Conflicts, c.SingleWrites)
	t.row("\t%d saves: %d loaded beside the world, %d in its place, %d refused once damaged", c.Saves, c.Loads, c.Reloads, c.RefusedLoads)
}

func (t *table) heap(h *run.Heap) {
	if h == nil {
		t.row("heap\ttoo short a soak to tell")
		return
	}
	verdict := "GROWING"
	if h.Flat {
		verdict = "flat"
	}
	t.row("heap\t%s: %.1f MB early, %.1f MB late", verdict, float64(h.Early)/1e6, float64(h.Late)/1e6)
}
