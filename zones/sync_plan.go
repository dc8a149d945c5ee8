package zones

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

const (
	// badBlocksListed keeps the error of a store full of bad blocks readable.
	badBlocksListed = 100
	// maxSyncBlocks lets a full layer be deleted and as many blocks be created.
	maxSyncBlocks = 2 * write.MaxEntries
)

// syncPlan is a sync's chunks in the order in which they apply. Their blocks are
// numbered in one row, so work is dealt evenly whatever the chunks' sizes.
type syncPlan struct {
	steps  []syncStep
	blocks int
}

type syncStep struct {
	block      func(int) Block
	first, end int
	remove     bool
}

func planSync(src *Source, rebuild bool) (*syncPlan, error) {
	var hidden, stored, deleted []Chunk
	chunks := src.Chunks(rebuild)
	if chunks == nil {
		chunks = slices.Values([]Chunk(nil))
	}
	for c := range chunks {
		switch {
		case c.Len < 0 || c.Len > 0 && c.Block == nil || c.Flags >= Temporary<<1:
			return nil, fmt.Errorf("%w: a chunk of length %d with flags %#x needs known flags, a length of 0 or more and a Block function", jobs.ErrInvalid, c.Len, c.Flags)
		case c.Len == 0:
		case c.Flags&Deleted != 0:
			deleted = append(deleted, c)
		case c.Flags&Temporary != 0:
			if c.Flags&Updated != 0 && !rebuild {
				hidden = append(hidden, c)
			}
		case c.Flags != 0 || rebuild:
			stored = append(stored, c)
		}
	}
	p := new(syncPlan)
	for _, c := range slices.Concat(hidden, stored, deleted) {
		if c.Len > maxSyncBlocks-p.blocks {
			return nil, fmt.Errorf("more than %d blocks: %w", maxSyncBlocks, ErrFull)
		}
		p.steps = append(p.steps, syncStep{c.Block, p.blocks, p.blocks + c.Len, c.Flags&(Deleted|Temporary) != 0})
		p.blocks += c.Len
	}
	return p, nil
}

// badBlocks is the first few blocks that were refused, and the number of all.
type badBlocks struct {
	listed []error
	count  int
}

// writes turns the blocks into writes to l, in parallel. The bad ones are in
// refused; err is a panic of the source's.
func (p *syncPlan) writes(l *Layer, grid *Grid) (writes write.Chunks, refused, err error) {
	writes = make(write.Chunks, (p.blocks+write.MaxChunk-1)/write.MaxChunk)
	bad := make([]badBlocks, len(writes))
	err = jobrun.NewRunner(l.index.hub.Sched, l.index.hub.JobName("zones.blocks")).Try(len(writes), 1, func(lo, hi, _ int) {
		for i := lo; i < hi; i++ {
			writes[i] = p.convert(l, grid, i*write.MaxChunk, min((i+1)*write.MaxChunk, p.blocks), &bad[i])
		}
	})
	if err != nil {
		return nil, nil, err
	}
	var all badBlocks
	for _, b := range bad {
		all.listed = append(all.listed, b.listed[:min(len(b.listed), badBlocksListed-len(all.listed))]...)
		all.count += b.count
	}
	if more := all.count - len(all.listed); more > 0 {
		all.listed = append(all.listed, fmt.Errorf("zones: sync: and %d more bad blocks", more))
	}
	return slices.DeleteFunc(writes, func(c *write.Chunk) bool { return c.Len() == 0 }), errors.Join(all.listed...), nil
}

// convert returns the writes for the blocks from lo up to hi.
func (p *syncPlan) convert(l *Layer, grid *Grid, lo, hi int, bad *badBlocks) *write.Chunk {
	c := write.NewChunk(hi - lo)
	at := sort.Search(len(p.steps), func(i int) bool { return p.steps[i].end > lo })
	for i := lo; i < hi; i++ {
		if i == p.steps[at].end {
			at++
		}
		step := &p.steps[at]
		b := step.block(i - step.first)
		if step.remove {
			c.Append(write.OpTryRemove, b.ID, &geom.Box{}, 0)
		} else if box, err := grid.box(&b); err == nil {
			c.Append(write.OpPut, b.ID, &box, b.Categories)
		} else if bad.count++; bad.count <= badBlocksListed {
			bad.listed = append(bad.listed, &WriteError{Hit{b.ID, l.id}, "sync", err})
		}
	}
	return c
}
