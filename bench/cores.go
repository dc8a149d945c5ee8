package bench

import (
	"cmp"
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
	many, err := b.aged(b.start, world.Options{Workers: n, Recorder: recorder})
	if err != nil {
		return err
	}
	b.Ours, b.Peer = many.ticking(ourName), one.ticking(fmt.Sprintf("one worker; ours is simulated on %d ideal cores", n))
	b.Ours.procs, b.Peer.procs = 1, 1
	var ticks []timeline.Task
	tick := b.Ours.work
	b.Ours.work = func() (ops int, err error) {
		ticks = append(ticks[max(0, len(ticks)+1-ticksKept):], recorder.Record(func() { ops, err = tick() }))
		return ops, err
	}
	b.Ours.took = func() time.Duration {
		took, _ := ticks[len(ticks)-1].Replay(n)
		return took
	}
	b.simulate = func() *Simulation { return simulate(ticks, n, b.Peer.Figures().P50) }
	return nil
}

// simulate takes medians, since one interruption of one range lengthens a whole replay.
func simulate(ticks []timeline.Task, cores int, alone float64) *Simulation {
	s := new(Simulation)
	for n := 1; n < 2*cores; n *= 2 {
		type replay struct {
			took time.Duration
			path []timeline.Share
		}
		replays := make([]replay, len(ticks))
		for i, t := range ticks {
			replays[i].took, replays[i].path = t.Replay(min(n, cores))
		}
		slices.SortFunc(replays, func(a, b replay) int { return cmp.Compare(a.took, b.took) })
		median := replays[len(replays)/2]
		s.SpeedUps, s.Path = append(s.SpeedUps, SpeedUp{min(n, cores), alone / float64(max(median.took, 1))}), nil
		for _, p := range median.path {
			s.Path = append(s.Path, Phase{p.Phase, p.Loops.Nanoseconds(), p.Serial.Nanoseconds()})
		}
	}
	s.ExtraWork = 1/s.SpeedUps[0].Ratio - 1
	return s
}
