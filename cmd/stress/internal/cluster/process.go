package cluster

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/vicinity/vicinity/cells"
)

// process is one run of a cell. Its fields are the coordinator's, but stderr
// only once exited is closed.
type process struct {
	cell       int
	command    *exec.Cmd
	orders     orders
	nextOrders chan orders // holds the latest, so that a stuck process holds nobody up
	ended      bool        // on purpose
	gone       bool        // its last event has been handled

	exited chan struct{}
	stderr head

	tick   uint64 // of its last report
	streak int    // reports of consecutive ticks, up to that one
	stats  cells.Stats
	owned  []uint64
}

// event is a report or, if that is nil, the end of a process.
type event struct {
	from   *process
	report *report
}

// head keeps the start of what is written to it.
type head struct{ text bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	h.text.Write(p[:min(len(p), max(0, 8192-h.text.Len()))])
	return len(p), nil
}

func (c *coordinator) spawn(cell int) error {
	p := &process{cell: cell, command: c.Command(), nextOrders: make(chan orders, 1), exited: make(chan struct{})}
	p.command.Stderr = &p.stderr
	in, err := p.command.StdinPipe()
	if err != nil {
		return err
	}
	out, err := p.command.StdoutPipe()
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		return fmt.Errorf("start cell %d: %w", cell, err)
	}
	s := c.setup
	s.Cell, s.SaveEvery = cell, s.SaveEvery+uint64(cell%5) // so that partners go back to different ticks
	c.pipes.Go(func() {
		// A write fails only if the process has ended, which the reader reports.
		defer func() { _ = in.Close() }()
		encoder := gob.NewEncoder(in)
		_ = encoder.Encode(s)
		for o := range p.nextOrders {
			_ = encoder.Encode(o)
		}
	})
	c.pipes.Go(func() {
		post := func(r *report) {
			select {
			case c.events <- event{p, r}:
			case <-c.closing:
			}
		}
		for decoder := gob.NewDecoder(out); ; {
			r := new(report)
			if decoder.Decode(r) != nil {
				break
			}
			post(r)
		}
		_ = p.command.Wait() // exitError reads the state that it leaves
		close(p.exited)
		post(nil)
	})
	c.running[cell] = p
	c.instruct(p, func(o *orders) { o.Until = c.latest + lead })
	return nil
}

func (c *coordinator) instruct(p *process, change func(*orders)) {
	change(&p.orders)
	select {
	case <-p.nextOrders:
	default:
	}
	p.nextOrders <- p.orders
}

func (c *coordinator) instructAll(change func(*orders)) {
	for _, p := range c.running {
		if p != nil {
			c.instruct(p, change)
		}
	}
}

// stop closes a process's input, which ends it. With kill, it gets no say.
func (c *coordinator) stop(p *process, kill bool) {
	if kill {
		_ = p.command.Process.Kill() // it may have ended already
	}
	p.ended, c.running[p.cell] = true, nil
	close(p.nextOrders)
}

// exitError returns what is wrong with the way that a process ended.
func (p *process) exitError() error {
	text := strings.TrimSpace(p.stderr.text.String())
	switch {
	case strings.Contains(text, "DATA RACE"):
		return fmt.Errorf("cell %d: %s", p.cell, text)
	case !p.ended:
		return errors.New(strings.TrimSuffix(fmt.Sprintf("cell %d ended by itself (%v): %s", p.cell, p.command.ProcessState, text), ": "))
	}
	return nil
}

// stopAll returns once no process is left.
func (c *coordinator) stopAll() {
	close(c.closing)
	var last []*process
	for _, p := range c.running {
		if p != nil {
			c.stop(p, false)
			last = append(last, p)
		}
	}
	grace := time.Now().Add(3 * time.Second)
	for _, p := range last {
		select {
		case <-p.exited:
		case <-time.After(time.Until(grace)):
			_ = p.command.Process.Kill() // as above
			<-p.exited
		}
		if err := p.exitError(); err != nil {
			c.mismatch(p.tick, err)
		}
	}
	c.pipes.Wait()
}
