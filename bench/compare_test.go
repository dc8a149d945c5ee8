package bench

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vicinity/vicinity/bench/scene"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func small(name string) Options {
	return Options{Scene: scene.Config{Name: name, Entities: 600, Seed: 2}, Age: 2, Time: time.Nanosecond}
}

func turn(t *testing.T, s *Side, steps int) {
	t.Helper()
	if err := s.Turn(func() bool { steps--; return steps >= 0 }); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, c Case, o Options) *Match {
	t.Helper()
	m, err := c.Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

func TestEveryCaseGivesARow(t *testing.T) {
	if testing.Short() {
		t.Skip("it tunes every peer")
	}
	for _, c := range Cases() {
		row, err := c.Run(t.Context(), small(""))
		if err != nil || row.Case != c.Name || row.Peer == "" || row.OursTimes.Count == 0 || row.PeerTimes.Count == 0 {
			t.Errorf("%s: got %+v, %v", c.Name, row, err)
		}
	}
}

func TestSidesAgreeOnHardScenes(t *testing.T) {
	scenes := []string{"churn", "outlier", "ground-xz", "volume"}
	if testing.Short() {
		scenes = scenes[:1]
	}
	for _, name := range scenes {
		for _, c := range Cases() {
			if c.noScene || c.workers > 0 {
				continue
			}
			t.Run(name+"/"+c.Name, func(t *testing.T) {
				o := small(name)
				o.Margin, o.Cell = 1, 10
				m := open(t, c, o)
				turn(t, m.Ours, 3)
				turn(t, m.Peer, 2)
				if err := m.Verify(); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

// Two seeds stand in for a wrong answer: every case must tell them apart.
func TestDifferentResultsAreCaught(t *testing.T) {
	for _, c := range Cases() {
		if c.noScene {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			o := small("")
			o.Margin, o.Cell, o.Scene.Regions = 1, 10, new(200)
			m := open(t, c, o)
			o.Scene.Seed++
			m.Peer = open(t, c, o).Peer
			steps := 3
			if strings.HasSuffix(c.Name, "-sparse") { // most steps have no event
				steps = 200
			}
			turn(t, m.Ours, steps)
			turn(t, m.Peer, steps)
			if err := m.Verify(); !errors.Is(err, ErrMismatch) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestStepsThatThePeerNeverRanAreChecked(t *testing.T) {
	s, err := scene.New(small("").Scene)
	if err != nil {
		t.Fatal(err)
	}
	b := &setup{ctx: t.Context(), Match: new(Match), start: s, workers: 2}
	if err := tickPlain(b); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = b.Close() }()
	s.Step() // a tick that Vicinity misses
	if err := b.Verify(); !errors.Is(err, ErrMismatch) {
		t.Errorf("got %v", err)
	}
}

func TestCurveReachesTheCoreCount(t *testing.T) {
	for cores, want := range map[int][]int{1: {1}, 2: {2}, 12: {2, 4, 8, 12}, 16: {2, 4, 8, 16}} {
		var got []int
		for _, c := range curve(cores) {
			got = append(got, c.workers)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d cores: got %v, want %v", cores, got, want)
		}
	}
}

func TestCancelledCaseGivesNoRow(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range Cases() {
		if _, err := c.Run(ctx, small("")); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", c.Name, err)
		}
	}
}
