package zones

import (
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/pin"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// changesAShare is the least number of changes that are worth a worker.
const changesAShare = 2048

// cutChanges finds what the SingleVersion layers have for a record, by comparing the
// cut with the last that was recorded. Versioned layers log their commits instead.
type cutChanges struct {
	index  *Index
	runner *jobrun.Runner

	// With a record for each fence, the fence pins this world for as long anyway.
	last *cut.World
	pin  pin.Pin[cut.World] // entered
	seq  uint64
}

func (c *cutChanges) init(x *Index) {
	c.index, c.runner = x, jobrun.NewRunner(x.hub.Sched, x.hub.JobName("zones.record"))
}

// start makes the present cut the last. It prolongs the fence's pin, as a save does.
func (c *cutChanges) start() {
	c.release()
	c.last, c.seq, c.pin = c.index.hub.Cut.Now, c.index.hub.Cut.Seq, c.index.fence.now
	c.pin.Enter()
}

func (c *cutChanges) release() {
	if c.last != nil {
		c.pin.Exit()
		c.last = nil
	}
}

// take returns a record's rows, between a first and a last draft that are left to the
// caller. If the cut is a new one, it also returns each layer's last commit in that.
func (c *cutChanges) take() (drafts []*savefile.Draft, commits []uint64) {
	now := c.index.hub.Cut
	drafts = append(make([]*savefile.Draft, 0, 8), savefile.NewDraft())
	last := savefile.NewDraft()
	for i, l := range *c.index.layers.Load() {
		if l.opts.Mode == Versioned {
			continue
		}
		// No writer job runs, so the layer's published view stays as it is.
		view, latest := viewOf(now.Now, i), l.current().View
		drafts = c.appendRows(drafts, i, query.Diff{From: viewOf(c.last, i), To: view})
		encodeChanges(&last.Writer, i, query.Diff{From: view, To: &latest})
	}
	if now.Seq != c.seq {
		commits = make([]uint64, len(now.Now.Layers))
		for i := range commits {
			commits[i] = now.Now.Layers[i].Commits
		}
		c.start()
	}
	return append(drafts, last), commits
}

// appendRows appends drafts with a layer's changes, in the order of its slots.
func (c *cutChanges) appendRows(drafts []*savefile.Draft, layer int, diff query.Diff) []*savefile.Draft {
	if *diff.From == *diff.To {
		return drafts
	}
	first, parts, most := len(drafts), diff.Parts(), 2*c.runner.Workers()
	shares := min(most, parts, 1+diff.Size(most*changesAShare)/changesAShare)
	for range shares {
		drafts = append(drafts, savefile.NewDraft())
	}
	fill := func(lo, hi, _ int) {
		var scratch query.Change
		for share, d := range drafts[first+lo : first+hi] {
			for part := (lo + share) * parts / shares; part < (lo+share+1)*parts/shares; part++ {
				diff.Each(part, &scratch, func(change *query.Change) {
					kind, r := savedChange(change)
					d.CutChange(layer, kind, r)
				})
			}
			d.Size() // encodes the last rows on this worker too
		}
	}
	if shares == 1 {
		fill(0, 1, 0)
	} else {
		c.runner.Run(shares, 1, fill)
	}
	return drafts
}
