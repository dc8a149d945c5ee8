package cells

import (
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/jobs"
)

// searchEvery is how many ticks lie between a follower's questions to every
// cell while all results are partial. A partial result cannot tell it that its
// entry has jumped, so it would stay behind. The number is odd to meet
// observers that are due every other tick; rarer ones look before each turn.
const searchEvery = 15

// Send ends the tick. It waits for the handles in after, whether or not they
// fail, and fences the tick unless the user has scheduled that already. From
// that state it answers the other cells, puts the questions of its own observers
// that are due, and hands over the entries of dynamic layers whose centres are
// in another cell. It waits for no other cell, nor for the transport.
//
// An entry that is handed over stays in the index until the next Receive, but
// what is written to it after the fence is lost.
func (c *Cell) Send(after ...jobs.Handle) error {
	defer c.flushFaults()
	c.mu.Lock()
	tick, inTick, fatal := c.tick, c.inTick, c.fatal
	c.mu.Unlock()
	switch {
	case fatal != nil:
		return fatal
	case !inTick:
		return fmt.Errorf("%w: Send before Receive", ErrOrder)
	}
	if err := jobs.Combine(jobs.Combine(after...).OrderOnly(), c.index.Resource().ReadAfter()).Wait(); err != nil {
		return err
	}
	if c.fencedTick() < tick {
		if err := c.index.Fence(tick).Wait(); err != nil {
			return err
		}
	}
	c.setHaunted(false)
	access := deps.Access{
		Reads:   append([]*deps.Resource{c.index.Resource()}, c.views.Begin()...),
		Writes:  []*deps.Resource{&c.resource, c.viewsResource},
		Options: jobs.Options{Name: "cells.Send"},
	}
	return deps.Go(c.hub.Sched, access, func() error { c.end(tick); return nil }).Wait()
}

// end is the job of Send.
func (c *Cell) end(tick uint64) {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.inTick = false
	}()
	frames := make([]frame, len(c.peers))
	c.answer(frames)

	last := &c.rounds[(tick+2)%3]
	last.lacking = append(last.lacking[:0], c.lacking...)
	questions, err := c.views.Ask(tick)
	c.report(err)
	r := &c.rounds[tick%3]
	r.tick, r.questions, r.routed = tick, questions, false

	c.handOver(tick, c.patrol())
	asked := c.route(tick, questions, frames)
	r.routed = true

	c.mu.Lock()
	c.stats.Questions += asked
	for i := range frames {
		frames[i].sent, frames[i].saved = c.peers[i].sent, c.noted
	}
	c.mu.Unlock()
	for to := range frames {
		if f := &frames[to]; to != c.config.Cell {
			f.tick, f.layers, f.lacking, f.strays = tick, len(c.hub.Cut.Now.Layers), c.lacking, c.strays
			f.reach = c.config.Reach
			c.contacts[to].sent = f.encode()
			c.post(to, c.contacts[to].sent)
		}
	}
}

// answer runs the other cells' questions of the last tick.
func (c *Cell) answer(frames []frame) {
	requests := c.requests[:0]
	for i := range c.contacts {
		if f := c.contacts[i].heard; f != nil {
			for _, q := range f.questions {
				requests = slices.Grow(requests, 1)[:len(requests)+1] // keeps the memory of old answers
				requests[len(requests)-1].Question = q
			}
		}
	}
	c.requests = requests
	c.report(c.views.Answer(requests, c.config.Shapes))
	for i := range c.contacts {
		k, f := &c.contacts[i], &frames[i]
		if k.heard == nil {
			continue
		}
		f.asker, f.answers = k.epoch, make([][]byte, len(k.heard.questions))
		for j := range f.answers {
			if f.answers[j] = requests[j].Answer; requests[j].Err != nil {
				c.report(badMessage(i, requests[j].Err))
			}
		}
		requests = requests[len(f.answers):]
	}
}

// route gives each question to the cells that may hold something for it in the
// next tick, and returns how many that makes.
func (c *Cell) route(tick uint64, questions []remote.Question, frames []frame) (asked uint64) {
	if len(questions) > 0 {
		c.survey()
	}
	for i := range questions {
		q := &questions[i]
		search := q.Follows && len(c.doubted) > 0 && (tick+uint64(i))%searchEvery == 0
		for to := range c.contacts {
			switch {
			case to == c.config.Cell || !search && !q.Concerns(c.contacts[to].zones):
			case q.Data == nil:
				q.Missing = append(q.Missing, to)
			default:
				q.Asked, frames[to].questions = append(q.Asked, to), append(frames[to].questions, q.Data)
				asked++
			}
		}
	}
	return asked
}

// survey works out where each cell may hold something: within its reach, around
// its strays, and around other cells' strays that may be handed to it.
func (c *Cell) survey() {
	for i := range c.contacts {
		c.contacts[i].zones = append(c.contacts[i].zones[:0], c.contacts[i].reach)
	}
	for from := range c.contacts {
		strays := c.strays
		if from != c.config.Cell {
			if strays = nil; c.contacts[from].latest != nil {
				strays = c.contacts[from].latest.strays
			}
		}
		for _, box := range strays {
			around, centre := grown(box, c.config.Reach), box.Center()
			for to := range c.contacts {
				if k := &c.contacts[to]; to == from || k.reach.Distance(centre) == 0 {
					k.zones = append(k.zones, around)
				}
			}
		}
	}
}

// collect gives the questions of two ticks ago their answers, and names the
// cells whose part they may lack.
func (c *Cell) collect(tick uint64) {
	r := &c.rounds[(tick+1)%3]
	if c.doubted = c.doubted[:0]; r.tick+2 != tick {
		return
	}
	c.doubt(r)
	next := make([]int, len(c.contacts)) // each cell's next answer
	for i := range r.questions {
		q := &r.questions[i]
		asked := q.Asked
		q.Missing = append(q.Missing, c.doubted...)
		for cell := range c.contacts {
			k := &c.contacts[cell]
			f := k.heard
			if len(asked) == 0 || asked[0] != cell {
				// Its reach may have grown since the question was routed.
				if f != nil && (!r.routed || q.Concerns(f.strays) || q.Concerns([]geom.Box{k.reach})) {
					q.Missing = append(q.Missing, cell)
				}
				continue
			}
			j := next[cell]
			asked, next[cell] = asked[1:], j+1
			if f == nil || f.asker != c.epoch || j >= len(f.answers) || len(f.answers[j]) == 0 {
				q.Missing = append(q.Missing, cell)
				continue
			}
			q.Answers = append(q.Answers, remote.Answer{Cell: cell, Data: f.answers[j]})
		}
	}
}

// doubt finds the cells that all of a round's results may lack entries of,
// whether or not they were asked: those that have not said where their strays
// are, and those whose handovers may have been in no index. Either can be anywhere.
func (c *Cell) doubt(r *round) {
	self := c.config.Cell
	c.doubted = append(c.doubted, r.lacking...)
	for cell := range c.contacts {
		switch f := c.contacts[cell].heard; {
		case cell == self:
		case f == nil || f.hello:
			c.doubted = append(c.doubted, cell)
		default:
			for _, sender := range f.lacking {
				if sender == self {
					sender = cell
				}
				c.doubted = append(c.doubted, sender)
			}
		}
	}
	slices.Sort(c.doubted)
	c.doubted = slices.Compact(c.doubted)
}
