package timeline_test

import (
	"slices"
	"testing"
	"time"

	"github.com/vicinity/vicinity/bench/timeline"
	"github.com/vicinity/vicinity/jobs"
)

func ranges(times ...time.Duration) (list []timeline.Task) {
	for _, d := range times {
		list = append(list, timeline.Task{{Time: d}})
	}
	return list
}

func TestReplay(t *testing.T) {
	nested := timeline.Task{{Time: 1, Ranges: ranges(4, 4), Phase: "inner"}, {Time: 2}}
	tick := timeline.Task{
		{Time: 10, Ranges: ranges(3, 3, 3, 5), Phase: "first"},
		{Time: 1, Ranges: append(ranges(6), nested), Phase: "second"},
		{Time: 2},
	}
	for cores, want := range map[int]time.Duration{1: 44, 2: 10 + 8 + 1 + 11 + 2, 64: 10 + 5 + 1 + 7 + 2} {
		if got, _ := tick.Replay(cores); got != want {
			t.Errorf("%d cores take %d, want %d", cores, got, want)
		}
	}
	want := []timeline.Share{{Phase: "first", Loops: 5, Serial: 10}, {Phase: "second", Loops: 2, Serial: 1}, {Phase: "inner", Loops: 4, Serial: 1}, {Phase: "the end", Serial: 2}}
	if _, path := tick.Replay(64); !slices.Equal(path, want) {
		t.Errorf("the critical path is %v, want %v", path, want)
	}
}

func TestRecorderCutsLoopsAsForAllWorkers(t *testing.T) {
	recorder := new(timeline.Recorder)
	sched := jobs.New(jobs.WithExecutor(recorder, 4))
	defer sched.Close()
	var workers [4]int
	tick := recorder.Record(func() {
		err := sched.For(640, func(r jobs.Range) error {
			if workers[r.Worker]++; r.Lo != 10 {
				return nil
			}
			return sched.For(3, func(jobs.Range) error { return nil }).Wait()
		}).Wait()
		if err != nil {
			t.Error(err)
		}
	})
	if len(tick) != 2 || len(tick[0].Ranges) != 64 || len(tick[0].Ranges[1][0].Ranges) != 3 || workers != [4]int{16, 16, 16, 16} {
		t.Errorf("workers had %v ranges of %v", workers, tick)
	}
}
