package zones

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/pin"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

// Save writes the index and the sections to w, as the jobs scheduled before it
// leave them. It holds all that a snapshot would show, so not the writes that
// still wait for a fence.
//
// Ticks and readers go on meanwhile: only a short reader job, which calls each
// section's Save, is ordered among the index's jobs. Save waits for that job, so
// a job that uses the index's or a section's resource calls [Index.StartSave] instead.
func (x *Index) Save(w io.Writer, sections ...Section) error {
	c := x.capture(sections)
	return failed("save", c.then(func() error { return c.encode(w) }))
}

// StartSave is [Index.Save] in the background. The call fixes which tick is
// saved, and w is the save's until the handle is done. A slow w occupies no
// worker. Closing the scheduler waits for the save.
func (x *Index) StartSave(w io.Writer, sections ...Section) jobs.Handle {
	return x.startSave("save", sections, new(jobs.Promise), func(c *capture) error { return c.encode(w) })
}

// startSave captures, calls write on a goroutine of its own, and completes done.
func (x *Index) startSave(what string, sections []Section, done *jobs.Promise, write func(*capture) error) jobs.Handle {
	// This job is what makes the scheduler wait. It is scheduled first, so if a
	// closed scheduler refuses it, that refuses the capture too.
	h := x.hub.Sched.GoWith(jobs.Options{Name: x.hub.JobName("zones.Saved")}, done.Handle().Err, done.Handle().OrderOnly())
	c := x.capture(sections)
	go func() {
		err := jobs.ErrGoexit
		defer func() {
			if v := recover(); v != nil {
				err = &jobs.PanicError{Job: "zones.Save", Value: v, Stack: debug.Stack()}
			}
			done.Complete(failed(what, err))
		}()
		err = c.then(func() error { return write(c) })
	}()
	return h
}

// capture is everything that a save writes. Its job fills it in.
type capture struct {
	job jobs.Handle
	err error // why there is no job

	sections []Section
	data     [][]byte // by section
	layers   []*Layer
	copies   uint64 // the category of a halo's entries, which are left out

	// Sections describe the cut, and the next fence compares with it. What has
	// been published since is saved as changes to it.
	cut    *cut.World
	cutPin pin.Pin[cut.World] // entered, once cut is set
	latest Snapshot
}

func (x *Index) capture(sections []Section) *capture {
	c := &capture{sections: slices.Clone(sections)}
	var reads []*deps.Resource
	if reads, c.err = x.guards(sections, true); c.err == nil {
		access := deps.Access{Reads: reads, Options: jobs.Options{Name: x.hub.JobName("zones.Save")}}
		c.job = deps.Go(x.hub.Sched, access, func() error { return c.take(x) })
	}
	return c
}

func (c *capture) take(x *Index) error {
	if x.closed() {
		return ErrClosed
	}
	x.layersMu.Lock()
	c.hold(x)
	x.layersMu.Unlock()
	return c.saveSections()
}

// hold pins the worlds. It needs layersMu, with which no layer is in the world and
// not yet in the list.
func (c *capture) hold(x *Index) {
	c.latest, c.layers, c.copies = x.snapshot(), *x.layers.Load(), x.hub.Copies.Load()
	// The fence's own pin is prolonged. A second one could be set behind a
	// commit that is scanning the pins, and the first be gone before it got there.
	c.cut, c.cutPin = x.hub.Cut.Now, x.fence.now
	c.cutPin.Enter()
}

func (c *capture) release() {
	if c.latest.Release(); c.cut != nil {
		c.cutPin.Exit()
	}
}

func (c *capture) saveSections() error {
	for _, s := range c.sections {
		data, err := sectionData(s.Name, s.Save)
		if err != nil {
			return err
		}
		c.data = append(c.data, data)
	}
	return nil
}

// sectionData calls a section's Save or Changes.
func sectionData(name string, get func() ([]byte, error)) ([]byte, error) {
	data, err := get()
	if err == nil && len(data) > savefile.MaxSectionSize {
		err = fmt.Errorf("%w: the section has %d bytes, and the limit is %d", ErrTooLarge, len(data), savefile.MaxSectionSize)
	}
	if err != nil {
		return nil, &SectionError{name, err}
	}
	return data, nil
}

// then waits for the capture, calls write if it succeeded, and lets go of it.
func (c *capture) then(write func() error) error {
	if c.err != nil {
		return c.err
	}
	err := c.job.Wait()
	defer c.release()
	if err != nil {
		return err
	}
	return write()
}

// encode leaves entries in the order of their slots. Sorted by ID, they would
// lose the order in which the program writes them, which a fence's speed rests on.
func (c *capture) encode(to io.Writer) error {
	w := savefile.NewWriter(to, c.cut.Tick, savedLayers(c.layers))
	for i := range c.layers {
		from := viewOf(c.cut, i)
		for r := range from.All() {
			if r.Categories&c.copies != 0 {
				continue
			}
			if w.Entry(i, &r); w.Failed() {
				break
			}
		}
		encodeOwnChanges(w, i, query.Diff{From: from, To: &c.latest.world.Layers[i].View}, c.copies)
	}
	for i, s := range c.sections {
		w.Section(s.Name, c.data[i])
	}
	return w.Close()
}

func savedLayers(layers []*Layer) []savefile.Layer {
	saved := make([]savefile.Layer, len(layers))
	for i, l := range layers {
		saved[i] = savefile.Layer{Name: l.opts.Name, Static: l.opts.Static, Versioned: l.opts.Mode == Versioned, Margin: l.opts.Margin}
	}
	return saved
}

// viewOf returns a layer's view, which is empty in a world from before the layer.
func viewOf(w *cut.World, layer int) *store.View {
	if layer < len(w.Layers) {
		return &w.Layers[layer].View
	}
	return new(tree.New(tree.Options{}).Publish())
}

func encodeChanges(w *savefile.Writer, layer int, diff query.Diff) {
	encodeOwnChanges(w, layer, diff, 0)
}

// encodeOwnChanges takes the entries with the category copies to be absent.
func encodeOwnChanges(w *savefile.Writer, layer int, diff query.Diff, copies uint64) {
	if *diff.From == *diff.To {
		return
	}
	var scratch query.Change
	for part := 0; part < diff.Parts() && !w.Failed(); part++ {
		diff.Each(part, &scratch, func(c *query.Change) {
			if c.Was, c.Is = c.Was && c.Old.Categories&copies == 0, c.Is && c.New.Categories&copies == 0; c.Was || c.Is {
				kind, r := savedChange(c)
				w.Change(layer, kind, r)
			}
		})
	}
}

// savedChange returns the row for a change, and may overwrite c.New with it.
func savedChange(c *query.Change) (savefile.Change, *write.Record) {
	switch {
	case !c.Is:
		c.New = write.Record{ID: c.Old.ID}
		return savefile.Removed, &c.New
	case !c.Was:
		return savefile.Added, &c.New
	case c.Old.TeleportStamp != c.New.TeleportStamp:
		return savefile.Teleported, &c.New
	}
	return savefile.Updated, &c.New
}
