package zones

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/jobs"
)

func (j *Journal) schedule(checkpoint bool) jobs.Handle {
	durable := new(jobs.Promise)
	done := func(err error) { durable.Complete(failed("record", err)) }
	job := deps.Go(j.index.hub.Sched, j.access, func() error { return failed("record", j.record(checkpoint, done)) })
	job.OnDone(func(err error) {
		if err != nil {
			durable.Complete(err)
		}
	})
	// With the job in it, a waiter can help to run that.
	return jobs.Combine(durable.Handle(), job.OrderOnly())
}

// record is a record's job. Unless it fails, done is called with the outcome on disk.
func (j *Journal) record(checkpoint bool, done func(error)) (err error) {
	if err := cmp.Or(j.index.writable(), j.log.Failure()); err != nil {
		return err
	}
	// Changes that were taken and not logged would be missing from every later record.
	err = jobs.ErrGoexit
	defer func() {
		if v := recover(); v != nil {
			err = &jobs.PanicError{Job: j.access.Name, Value: v, Stack: debug.Stack()}
		}
		err = j.log.Fail(err)
	}()
	j.gathered.Store(0)
	drafts, commits := j.changes.take()
	last := drafts[len(drafts)-1]
	if err := j.sectionChanges(last.Section); err != nil {
		return err
	}
	events := j.recorder.Events
	if err := j.log.Number(events, last); err != nil {
		return err
	}
	last.EndTick(commits)

	if checkpoint {
		j.appendTick(drafts, events, func(error) {})
		return j.startCheckpoint(done)
	}
	j.appendTick(drafts, events, done)
	if j.checkpoint.Done() && j.log.Stats().Size >= j.logSize.Load() {
		_ = j.log.Fail(j.startCheckpoint(func(error) {})) // the next record reports it
	}
	return nil
}

// sectionChanges passes on the changes of each section that has any.
func (j *Journal) sectionChanges(add func(name string, data []byte)) error {
	j.recorder.Events = nil
	for _, s := range j.sections {
		if s.Changes == nil {
			continue
		}
		data, err := sectionData(s.Name, s.Changes)
		if err != nil {
			return err
		}
		if len(data) > 0 {
			add(s.Name, data)
		}
	}
	return nil
}

// appendTick fills in the first draft, which is empty.
func (j *Journal) appendTick(drafts []*savefile.Draft, events []journal.Batch, done func(error)) {
	j.order.Lock()
	defer j.order.Unlock()
	j.describeLayers(drafts[0], j.index.hub.Cut.Now.Tick)
	j.log.AppendTick(drafts, events, done)
	j.records.Add(1)
	j.followFeed(false)
}

// describeLayers needs order, so that no record has fewer layers than the one before.
func (j *Journal) describeLayers(d *savefile.Draft, tick uint64) {
	layers := *j.index.layers.Load()
	d.World(tick, savedLayers(layers))
	j.described = len(layers)
}

// gather counts bytes that wait for a record, and schedules one if they are too many. That
// may fall in the middle of a tick, so where there seem to be ticks it is a last resort.
func (j *Journal) gather(bytes int, ofTick bool) {
	limit := j.logSize.Load()
	if ofTick || j.recording.Load() {
		limit = max(limit, int64(j.opts.BacklogLimit))
	}
	if j.gathered.Add(int64(bytes)) >= limit && j.gathered.Swap(0) >= limit {
		j.schedule(false)
	}
}

func (j *Journal) setLogSize() {
	j.logSize.Store(cmp.Or(max(j.opts.LogLimit, 0), max(leastLogSize, j.log.Stats().CheckpointSize)))
}

// startCheckpoint fixes a checkpoint after the last record, and writes it once the
// earlier ones are written.
func (j *Journal) startCheckpoint(done func(error)) error {
	c := j.fixCheckpoint(j.log.Split)
	earlier, written := j.checkpoint, new(jobs.Promise)
	j.checkpoint = written.Handle()
	err := jobs.ErrGoexit
	defer func() { // the world is let go of after a panic too
		go func(err error) {
			<-earlier.Chan()
			err = c.write(err)
			written.Complete(nil)
			done(err)
		}(err)
	}()
	err = c.saveSections()
	return err
}

// pendingCheckpoint is a save that is fixed at a point of the log.
type pendingCheckpoint struct {
	capture
	journal *Journal
	point   *journal.Checkpoint
}

func (j *Journal) fixCheckpoint(split func() *journal.Checkpoint) *pendingCheckpoint {
	c := &pendingCheckpoint{capture: capture{sections: j.sections}, journal: j}
	j.index.layersMu.Lock()
	defer j.index.layersMu.Unlock()
	j.order.Lock()
	defer j.order.Unlock()
	c.point = split()
	c.hold(j.index)
	return c
}

// write writes the checkpoint unless it has already failed, and lets go of its world.
func (c *pendingCheckpoint) write(err error) error {
	defer c.release()
	feed := feedSection(c.point)
	if err == nil {
		var data []byte
		data, err = sectionData(feed.Name, feed.Save)
		c.sections, c.data = append(c.sections[:len(c.sections):len(c.sections)], feed), append(c.data, data)
	}
	if err != nil {
		return c.journal.log.Fail(fmt.Errorf("checkpoint: %w", err))
	}
	defer c.journal.setLogSize()
	return c.point.Write(c.encode)
}
