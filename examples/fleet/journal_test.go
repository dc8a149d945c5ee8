package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
)

func TestFencesKeepTheirOccupantsWhenTheFileChanges(t *testing.T) {
	sched, dir := jobs.New(), t.TempDir()
	defer sched.Close()
	for _, run := range []struct{ fences, want string }{
		{"a b", `"van" enter "a" "van" enter "b"`},
		{"b c", `"van" leave "a": region changed "van" enter "c"`},
		{"c b b", `"van" enter "b"`},
		{"b b", `"van" leave "c": region changed`},
	} {
		var file, out strings.Builder
		for id := range strings.FieldsSeq(run.fences) {
			file.WriteString(`{"type": "Feature", "id": "` + id + `", "geometry": {"type": "Point", "coordinates": [0, 0]}}`)
		}
		tracker, err := newTracker(sched, strings.NewReader(file.String()))
		if err == nil {
			err = tracker.openJournal(dir, false)
		}
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(tracker.vehicles.Place("van", geom.Box{}), tracker.tick(tracker.journal.Recovery().Tick+1, &out), tracker.journal.Close())
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || got != run.want {
			t.Errorf("with the fences %s: %s, %v; want %s", run.fences, got, err, run.want)
		}
	}
}

// A copy of the journal from before the acknowledgement is what a crash at that moment leaves.
func TestStreamGetsEachEventOnce(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	ok(err)
	broker.Start()
	defer broker.Shutdown()
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the broker did not start")
	}
	sched := jobs.New()
	defer sched.Close()
	live := func(dir string, lon float64, publish bool) {
		tracker, err := newTracker(sched, strings.NewReader(taveuni))
		ok(err)
		ok(tracker.openJournal(dir, true))
		ok(tracker.vehicles.Place("van", geom.Point(geom.Vec{X: lon, Y: -16.8})))
		ok(tracker.tick(tracker.journal.Recovery().Tick+1, io.Discard))
		ok(tracker.recorded.Wait())
		if publish {
			ctx, stop := context.WithCancel(t.Context())
			go func() {
				for s := tracker.journal.Stats(); s.Acknowledged < s.LastEvent && pause(ctx, time.Millisecond); {
					s = tracker.journal.Stats()
				}
				stop()
			}()
			if err := tracker.publish(ctx, broker.ClientURL()); !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
		}
		ok(tracker.journal.Close())
	}
	dir, crashed := t.TempDir(), t.TempDir()
	live(dir, 179.98, false)
	ok(os.CopyFS(crashed, os.DirFS(dir)))
	live(dir, 179.98, true)
	live(crashed, -179.99, true)

	conn, err := nats.Connect(broker.ClientURL())
	ok(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	ok(err)
	s, err := js.Stream(t.Context(), stream)
	ok(err)
	second, err := s.GetMsg(t.Context(), 2)
	ok(err)
	const want = `{"tick":2,"kind":"leave","fence":"depot","vehicle":"van","reason":"moved out"}`
	if n := s.CachedInfo().State.Msgs; n != 5 || string(second.Data) != want || second.Header.Get(jetstream.MsgIDHeader) != "2" {
		t.Errorf("%d messages; the second is %s %v", n, second.Data, second.Header)
	}
}
