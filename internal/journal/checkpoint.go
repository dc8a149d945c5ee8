package journal

import (
	"io"
	"slices"
)

// Checkpoint is the point between two logs, whose state is yet to be written.
type Checkpoint struct {
	log    *Log
	number uint64
	after  *Group // ends the earlier log, unless that was ended by opening
	feed   feed
}

// Opening returns the point at which the log was started. Call it before anything is appended.
func (l *Log) Opening() *Checkpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.checkpoint(nil)
}

// Split ends the present log after the records so far.
func (l *Log) Split() *Checkpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.append()
	g.endsLog = true
	l.newest++
	return l.checkpoint(g)
}

func (l *Log) checkpoint(after *Group) *Checkpoint {
	l.stats.Size = 0
	return &Checkpoint{l, l.newest, after, feed{batches: slices.Clone(l.feed.batches), last: l.feed.last, acking: l.feed.acking}}
}

// Feed returns the checkpoint's section of the name [FeedSection].
func (c *Checkpoint) Feed() []byte { return encodeFeed(c.feed.acking, c.feed.last, c.feed.batches) }

// Write stores the save that fill writes, and removes the files before it. Checkpoints
// must be written one at a time, in order.
func (c *Checkpoint) Write(fill func(io.Writer) error) error {
	l := c.log
	if c.after != nil && c.after.Wait() != nil {
		return c.after.err
	}
	if err := l.Failure(); err != nil {
		return err
	}
	size, err := create(l.out.files, fileName(c.number, checkpointFile), fill)
	if err == nil {
		err = removeBefore(l.out.files, c.number)
	}
	if err != nil {
		return l.Fail(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stats.Checkpoints, l.stats.CheckpointSize = l.stats.Checkpoints+1, size
	return nil
}
