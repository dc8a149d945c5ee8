package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vicinity/vicinity/bench/timeline"
	"github.com/vicinity/vicinity/bench/world"
)

// DefaultCores is how many cores the case cores simulates, and MaxCores the most.
const (
	DefaultCores = 64
	MaxCores     = 4096
)

// Simulation is a tick replayed on ideal cores, which share no memory and no lock.
type Simulation struct {
	// SpeedUps are over one worker, with the work always cut as for the most cores.
	SpeedUps []SpeedUp `json:"speed_ups"`
	// Path is the critical path on the most cores, in the order of a tick.
	Path []Phase `json:"critical_path"`
	// ExtraWork is what that cut costs, as a share of one worker's tick.
	ExtraWork float64 `json:"extra_work"`
	// Interrupted is the speed-up on the most cores if the host's interruptions count as
	// work of the ranges that they fell in. In the other figures they are spread evenly.
	Interrupted float64 `json:"interrupted_ratio"`
}

// SpeedUp is a point of a simulated curve.
type SpeedUp struct {
	Cores int     `json:"cores"`
	Ratio float64 `json:"ratio"`
}

// Phase is a function's share of the critical path: in its loops, and in the serial
// work that leads up to them.
type Phase struct {
	Name     string `json:"name"`
	LoopsNS  int64  `json:"loops_ns"`
	SerialNS int64  `json:"serial_ns"`
}

// ticksKept is how many of the latest ticks a simulation is made from.
const ticksKept = 31

func cores(b *setup) error {
	n, recorder := cmp.Or(b.Cores, DefaultCores), new(timeline.Recorder)
	one, err := b.aged(b.start.Clone(), world.Options{Workers: 1})
	if err != nil {
		return err
	}
	twin, err := b.aged(b.start.Clone(), world.Options{Workers: n, Recorder: recorder})
	if err != nil {
		return err
	}
	many, err := b.aged(b.start, world.Options{Workers: n, Recorder: recorder})
	if err != nil {
		return err
	}
	b.Ours, b.Peer = many.ticking(ourName), one.ticking(fmt.Sprintf("one worker; ours is simulated on %d ideal cores", n))
	b.Ours.procs, b.Peer.procs = 1, 1

	var again timeline.Task
	b.Ours.prepare = func() error {
		err := twin.step()
		again = recorder.Record(func() { err = errors.Join(err, twin.Tick(twin.changes)) })
		twin.digestEvents()
		return errors.Join(err, many.step())
	}
	var recorded, ticks []timeline.Task
	keep := func(list []timeline.Task, t timeline.Task) []timeline.Task {
		return append(list[max(0, len(list)+1-ticksKept):], t)
	}
	tick := b.Ours.work
	b.Ours.work = func() (ops int, err error) {
		recorded = keep(recorded, recorder.Record(func() { ops, err = tick() }))
		return ops, err
	}
	b.Ours.took = func() time.Duration {
		ticks = keep(ticks, recorded[len(recorded)-1].Smoothed(again))
		took, _ := ticks[len(ticks)-1].Replay(n)
		return took
	}
	b.simulate = func() *Simulation {
		alone := b.Peer.Figures().P50
		s := simulate(ticks, n, alone)
		s.Interrupted, _ = medianReplay(recorded, n, alone)
		return s
	}
	return nil
}

func simulate(ticks []timeline.Task, cores int, alone float64) *Simulation {
	s := new(Simulation)
	for n := 1; n < 2*cores; n *= 2 {
		point := SpeedUp{Cores: min(n, cores)}
		point.Ratio, s.Path = medianReplay(ticks, point.Cores, alone)
		s.SpeedUps = append(s.SpeedUps, point)
	}
	s.ExtraWork = 1/s.SpeedUps[0].Ratio - 1
	return s
}

// medianReplay returns the speed-up and the critical path of the median tick.
func medianReplay(ticks []timeline.Task, cores int, alone float64) (ratio float64, path []Phase) {
	type replay struct {
		took time.Duration
		path []timeline.Share
	}
	replays := make([]replay, len(ticks))
	for i, t := range ticks {
		replays[i].took, replays[i].path = t.Replay(cores)
	}
	slices.SortFunc(replays, func(a, b replay) int { return cmp.Compare(a.took, b.took) })
	median := replays[len(replays)/2]
	for _, p := range median.path {
		path = append(path, Phase{p.Phase, p.Loops.Nanoseconds(), p.Serial.Nanoseconds()})
	}
	return alone / float64(max(median.took, 1)), path
}
