// Package cluster runs one world as cells in processes of their own, joined by
// NATS, and checks it against a single index.
//
// [Run] is the coordinator, and [Serve] is a cell's process. They talk over the
// process's standard input and output, so that the checks do not depend on the
// broker, and a cell ends as soon as its coordinator does, however that ends.
package cluster

import (
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/vicinity/vicinity/internal/latency"
)

// Limits on Options.
const (
	MaxCells     = 64 // a set of cells is one word
	MaxEntities  = 4_000_000
	MaxObservers = 1000
	MaxTicks     = 1_000_000_000
	MaxDeadline  = time.Minute
)

// Options describe a run.
type Options struct {
	Cells, Entities int
	Observers       int // in each cell
	Ticks           int // with Chaos, the least
	Seed            uint64
	NATS            string        // a server's URL; if empty, one is embedded
	Deadline        time.Duration // of a tick; 0 suits it to the run
	Verify, Chaos   bool
	// Seamless adds a halo, regions, pairs, neighbours and travelling observers. Crowd, which
	// implies it, puts most entities in the first cell's area, and moves the borders.
	Seamless, Crowd bool

	// Command returns a new command whose process calls Serve.
	Command func() *exec.Cmd
	// Progress, if set, is called as ticks are completed.
	Progress func(ticks int)
	Damage   Damage
}

// Damage is what the first cell does to itself in its second tick, to show
// that the checks can fail.
type Damage struct {
	Lose  int // so many of its entries are dropped
	Copy  int // so many of other cells' are added
	Merge int // and so many where they really are, so that they are handed to their owner
}

// Check refuses options that are out of range, without starting anything.
func (o *Options) Check() error {
	within := func(name string, n, lo, hi int) error {
		if n < lo || n > hi {
			return fmt.Errorf("%s must be from %d to %d, not %d", name, lo, hi, n)
		}
		return nil
	}
	err := errors.Join(within("cells", o.Cells, 1, MaxCells), within("entities", o.Entities, 1, MaxEntities),
		within("observers", o.Observers, 1, MaxObservers), within("ticks", o.Ticks, 1, MaxTicks), checkURLs(o.NATS))
	if o.Deadline < 0 || o.Deadline > MaxDeadline {
		err = errors.Join(err, fmt.Errorf("deadline must be from 0 to %v, not %v", MaxDeadline, o.Deadline))
	}
	if o.Chaos && o.Cells == 1 {
		err = errors.Join(err, errors.New("chaos needs at least 2 cells"))
	}
	return err
}

// checkURLs keeps the client from taking a blank for its default server. The
// message leaves out the value, which may hold a password.
func checkURLs(list string) error {
	if list == "" {
		return nil
	}
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); !strings.Contains(item, "://") {
			item = "nats://" + item
		}
		if u, err := url.Parse(item); err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return errors.New("nats must be a URL such as nats://host:4222, or several with commas between")
		}
	}
	return nil
}

// deadline is long in a run without faults, where a miss would only spoil a result, and
// short under chaos, where each fault costs one.
func (o *Options) deadline() time.Duration {
	perWork := time.Duration(o.Entities+100*o.Cells*o.Observers) * 4 * time.Microsecond
	if o.Seamless || o.Crowd {
		perWork *= 3
	}
	switch {
	case o.Deadline > 0:
		return o.Deadline
	case o.Chaos:
		return 250*time.Millisecond + perWork
	}
	return 10*time.Second + perWork
}

// Result is what a run measured and found.
type Result struct {
	Cells     int `json:"cells"`
	Entities  int `json:"entities"`
	Observers int `json:"observers"` // in all
	Ticks     int `json:"ticks"`

	TickMS          latency.Summary `json:"tick_ms"`
	PerTick         Traffic         `json:"per_tick"`
	TransportErrors uint64          `json:"transport_errors"`
	Handovers       int             `json:"handovers"`
	Results         int             `json:"results"`
	PartialResults  int             `json:"partial_results"`

	// Counted is false if the run ended with no tick at which to count Lost and Duplicated.
	Counted    bool `json:"counted"`
	Lost       int  `json:"lost"`
	Duplicated int  `json:"duplicated"`

	// LoadRatio is the busiest cell's entries over the mean, when they were counted.
	LoadRatio    float64 `json:"load_ratio"`
	Relayouts    int     `json:"relayouts"`
	PartialTicks int     `json:"partial_ticks"` // of a cell, in which its halo was

	VerifiedEvents int        `json:"verified_events"`
	VerifiedTicks  int        `json:"verified_ticks"`
	Mismatches     int        `json:"mismatches"`
	Differences    []Mismatch `json:"differences,omitempty"`
	Interrupted    bool       `json:"interrupted"`
	Chaos          *Faults    `json:"chaos,omitempty"`
}

// Traffic is what all cells together send.
type Traffic struct {
	Messages  float64 `json:"messages"`
	Bytes     float64 `json:"bytes"`
	Records   float64 `json:"log_records"`
	LogBytes  float64 `json:"log_bytes"`
	Questions float64 `json:"questions"`
	Ghosts    float64 `json:"ghosts"`
	Copies    float64 `json:"copies"`
	HaloBytes float64 `json:"halo_bytes"`
}

// Faults says how often each fault happened.
type Faults struct {
	Pauses int `json:"pauses"`
	Kills  int `json:"kills"`
	// Of the times that cells were killed, these were just after a handover between them.
	SenderKills   int `json:"sender_kills"`
	ReceiverKills int `json:"receiver_kills"`
	PairKills     int `json:"pair_kills"`
	// LayoutKills counts the times that cells were killed in the middle of a change of layout.
	LayoutKills int `json:"layout_kills"`
	// FromSave counts the restarts that had a save to load. The rest replayed the whole log.
	FromSave       int `json:"restarts_from_save"`
	Disconnections int `json:"disconnections"`
	BrokerRestarts int `json:"broker_restarts"`
}

// Mismatch is a wrong answer, a crash or a hang.
type Mismatch struct {
	Tick       uint64 `json:"tick"`
	Difference string `json:"difference"`
}
