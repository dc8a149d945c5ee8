package run

import (
	"errors"
	"fmt"
	"time"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/chaos"
	"github.com/vicinity/vicinity/cmd/stress/internal/city"
	"github.com/vicinity/vicinity/cmd/stress/internal/verify"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/latency"
)

// Limits on Options.
const (
	MaxWorkers  = 1024
	MaxReaders  = 1024
	MaxEvery    = 1_000_000
	MaxTicks    = 1_000_000_000
	MaxDuration = 30 * 24 * time.Hour
)

// Options describe a run. It ends at Ticks or Duration, whichever is set and
// comes first.
type Options struct {
	Scene    scene.Config
	World    world.Options
	Ticks    int
	Duration time.Duration
	Readers  int
	Verify   bool
	Chaos    bool // with two readers, unless Readers is set

	// Started, if set, is called once the scene is loaded, just before the first
	// timed tick, and Stopped just after the last.
	Started func(*world.World) error
	Stopped func()
	// Show, if set, is called just before Started. The world is good until Stopped.
	Show func(inspect.World)
	// Progress, if set, is called between ticks.
	Progress func(ticks int, elapsed time.Duration)
	Faults   Faults
}

// Faults stand between Vicinity and the verifier, to show that it can fail.
type Faults struct {
	Events func(tick uint64, events []peer.Event) []peer.Event
	// View is called by readers, concurrently, on each snapshot they take.
	View func(verify.View) verify.View
}

// Check refuses options that are out of range, without building anything.
func (o *Options) Check() error {
	within := func(name string, n, limit int) error {
		if n < 0 || n > limit {
			return fmt.Errorf("%s must be from 0 to %d, not %d", name, limit, n)
		}
		return nil
	}
	var duration error
	if o.Duration < 0 || o.Duration > MaxDuration {
		duration = fmt.Errorf("duration must be from 0 to %v, not %v", MaxDuration, o.Duration)
	} else if o.Duration == 0 && o.Ticks == 0 {
		duration = errors.New("a run needs at least one tick")
	}
	return errors.Join(o.Scene.Check(), duration,
		within("ticks", o.Ticks, MaxTicks), within("readers", o.Readers, MaxReaders),
		within("workers", o.World.Workers, MaxWorkers), within("every", o.World.Every, MaxEvery))
}

// Result is what a run measured and found. Tick 0 loads the scene: its events
// are counted and verified, but it is not among the ticks.
type Result struct {
	Scene    string `json:"scene"`
	Entities int    `json:"entities"`
	Regions  int    `json:"regions"`
	Ticks    int    `json:"ticks"`
	Workers  int    `json:"workers"`
	SIMD     string `json:"simd"`

	LoadMS             float64          `json:"load_ms"`
	TickMS             latency.Summary  `json:"tick_ms"`
	AllocsPerTick      float64          `json:"allocs_per_tick"`
	HeapBytesPerEntity float64          `json:"heap_bytes_per_entity"`
	ReaderQueries      int64            `json:"reader_queries"`
	QueryUS            *latency.Summary `json:"query_us,omitempty"`

	Enters    int64  `json:"enters"`
	Leaves    int64  `json:"leaves"`
	EventHash string `json:"event_hash"`

	City *city.Totals `json:"city,omitempty"`

	VerifiedTicks     int        `json:"verified_ticks"`
	VerifiedSnapshots int64      `json:"verified_snapshots"`
	Mismatches        int        `json:"mismatches"`
	Differences       []Mismatch `json:"differences,omitempty"`
	Interrupted       bool       `json:"interrupted"`

	Chaos *chaos.Counts `json:"chaos,omitempty"`
	Heap  *Heap         `json:"heap,omitempty"`
}

// Mismatch is a wrong answer.
type Mismatch struct {
	Tick       uint64 `json:"tick"`
	Difference string `json:"difference"`
}
