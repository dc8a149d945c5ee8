package cells

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/remote"
)

// searchEvery is how many ticks lie between a follower's questions to every
// cell while all results are partial. A partial result cannot tell it that its
// entry has jumped, so it would stay behind. The number is odd to meet
// observers that are due every other tick; rarer ones look before each turn.
const searchEvery = 15

// router sends the observers' questions to the cells that they concern, answers
// those of other cells, and gathers the answers. Receive and Send own it.
type router struct {
	*shared
	contacts  []contact
	rounds    [3]round // by tick
	uncertain []int    // the cells that all of this tick's results may lack
	requests  []remote.Request
}

// round is the questions of one tick.
type round struct {
	tick       uint64
	questions  []remote.Question
	dispatched bool
	lacking    []int // of this cell, in the tick that answered them
}

// ask begins a round with the observers that are due. lacking is the lockstep's.
func (r *router) ask(tick uint64, lacking []int) {
	last := &r.rounds[(tick+2)%3]
	last.lacking = append(last.lacking[:0], lacking...)
	questions, err := r.views.Ask(tick)
	r.report(err)
	r.rounds[tick%3] = round{tick: tick, questions: questions, lacking: r.rounds[tick%3].lacking}
}

// answer runs the other cells' questions of the last tick.
func (r *router) answer(frames []frame) {
	requests := r.requests[:0]
	for i := range r.contacts {
		if f := r.contacts[i].heard; f != nil {
			for _, q := range f.questions {
				requests = slices.Grow(requests, 1)[:len(requests)+1] // keeps the memory of old answers
				requests[len(requests)-1].Question = q
			}
		}
	}
	r.requests = requests
	r.report(r.views.Answer(requests, r.config.Shapes))
	for i := range r.contacts {
		k, f := &r.contacts[i], &frames[i]
		if k.heard == nil {
			continue
		}
		f.asker, f.answers = k.epoch, make([][]byte, len(k.heard.questions))
		for j := range f.answers {
			if f.answers[j] = requests[j].Answer; requests[j].Err != nil {
				r.report(badMessage(i, requests[j].Err))
			}
		}
		requests = requests[len(f.answers):]
	}
}

// dispatch gives each question to the cells that may hold something for it in the
// next tick, and returns how many that makes.
func (r *router) dispatch(tick uint64, strays []geom.Box, frames []frame) (asked uint64) {
	questions := r.rounds[tick%3].questions
	if len(questions) > 0 {
		r.updateExtents(strays)
	}
	for i := range questions {
		q := &questions[i]
		search := q.Follows && len(r.uncertain) > 0 && (tick+uint64(i))%searchEvery == 0
		for to := range r.contacts {
			switch {
			case to == r.config.Cell || !search && !q.Concerns(r.contacts[to].extent):
			case q.Data == nil:
				q.Missing = append(q.Missing, to)
			default:
				q.Asked, frames[to].questions = append(q.Asked, to), append(frames[to].questions, q.Data)
				asked++
			}
		}
	}
	r.rounds[tick%3].dispatched = true
	return asked
}

// updateExtents works out where each cell may hold something: within its reach,
// around its strays, and around other cells' strays that may be handed to it.
func (r *router) updateExtents(ownStrays []geom.Box) {
	for i := range r.contacts {
		k := &r.contacts[i]
		k.extent = append(k.extent[:0], k.reach)
		// While borders move, its zone may take in a new area, and drift with the entries that wait to leave.
		zone := k.zone.Union(r.layout.areas[i])
		for _, l := range r.coming {
			zone = zone.Union(l.areas[i])
		}
		if zone = finite(zone); zone != finite(k.zone) || zone != finite(r.layout.areas[i]) {
			k.extent = append(k.extent, grown(zone, 3*r.config.Reach))
		}
	}
	for from := range r.contacts {
		var strays []geom.Box
		if f := r.contacts[from].latest; from == r.config.Cell {
			strays = ownStrays
		} else if f != nil {
			strays = f.strays
		}
		for _, box := range strays {
			around, centre := grown(box, r.config.Reach), box.Center()
			for to := range r.contacts {
				if k := &r.contacts[to]; to == from || k.reach.Distance(centre) == 0 {
					k.extent = append(k.extent, around)
				}
			}
		}
	}
}

// collect gives the questions of two ticks ago their answers, and names the
// cells whose part they may lack.
func (r *router) collect(tick, epoch uint64) {
	due := &r.rounds[(tick+1)%3]
	if r.uncertain = r.uncertain[:0]; due.tick+2 != tick {
		return
	}
	r.findUncertain(due)
	next := make([]int, len(r.contacts)) // each cell's next answer
	for i := range due.questions {
		q := &due.questions[i]
		asked := q.Asked
		q.Missing = append(q.Missing, r.uncertain...)
		for cell := range r.contacts {
			k := &r.contacts[cell]
			f := k.heard
			if len(asked) == 0 || asked[0] != cell {
				// Its reach may have grown since the question was dispatched.
				if f != nil && (!due.dispatched || q.Concerns(f.strays) || q.Concerns([]geom.Box{k.reach})) {
					q.Missing = append(q.Missing, cell)
				}
				continue
			}
			j := next[cell]
			asked, next[cell] = asked[1:], j+1
			if f == nil || f.asker != epoch || j >= len(f.answers) || len(f.answers[j]) == 0 {
				q.Missing = append(q.Missing, cell)
				continue
			}
			q.Answers = append(q.Answers, remote.Answer{Cell: cell, Data: f.answers[j]})
		}
	}
}

// findUncertain finds the cells that all of a round's results may lack entries of,
// whether or not they were asked: those that have not said where their strays
// are, and those whose handovers may have been in no index. Either can be anywhere.
func (r *router) findUncertain(due *round) {
	self := r.config.Cell
	r.uncertain = append(r.uncertain, due.lacking...)
	for cell := range r.contacts {
		switch f := r.contacts[cell].heard; {
		case cell == self:
		case f == nil || f.hello:
			r.uncertain = append(r.uncertain, cell)
		default:
			for _, sender := range f.lacking {
				if sender == self {
					sender = cell
				}
				r.uncertain = append(r.uncertain, sender)
			}
		}
	}
	slices.Sort(r.uncertain)
	r.uncertain = slices.Compact(r.uncertain)
}
