package natsbus_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/vicinity/vicinity/internal/testkit/celltest"
)

func TestRepliesLargerThanThePayloadLimitArrive(t *testing.T) {
	w := startBroker(t, func(o *server.Options) { o.MaxPayload = 1024 }).world(1, time.Minute)
	w.Run(30)
	w.Settle()
	s := w.Stats(0)
	w.Stop()
	if w.Partial != 0 || s.Left == 0 || s.Arrived == 0 || s.Messages < 2*3*s.Tick {
		t.Errorf("%d partial results, %+v", w.Partial, s)
	}
}

func TestKillsAndBrokerRestarts(t *testing.T) {
	b := startBroker(t, nil)
	w := b.world(2, 100*time.Millisecond)
	w.Settle()
	for round := range 2 {
		for cell := range 4 {
			w.Run(3)
			w.Save(cell, true)
		}
		w.Run(10)
		w.Kill(round)
		w.Kill(round + 2)
		celltest.Await(t, "the dead to be named", func() bool { return slices.Contains(w.Stats(1-round).Silent, round) })
		w.Restart(round)
		w.Restart(round + 2)
		w.Settle()

		b.stop()
		w.Run(10)
		w.Save(round, true) // with handovers that the log has not seen
		w.Kill(round)
		b.start()
		w.Restart(round)
		w.Settle()
	}

	resume := w.Pause(3)
	w.Run(20)
	resume()
	w.Settle()
	if w.Stop(); w.Partial == 0 {
		t.Error("no result was marked partial")
	}
}

func TestHandoversStayUntilBothHaveSaved(t *testing.T) {
	b := startBroker(t, nil)
	w := b.world(3, time.Minute)
	js, err := jetstream.New(b.connect())
	must(t, err)
	stream, err := js.Stream(t.Context(), "vicinity-test")
	must(t, err)
	first := func(route string) uint64 {
		m, err := stream.GetMsg(t.Context(), 1, jetstream.WithGetMsgSubject("vicinity.test.log."+route))
		if err != nil {
			return 0
		}
		return m.Sequence
	}
	w.Run(10)
	toSaved, toUnsaved, fromUnsaved := first("0.1"), first("0.2"), first("2.0")
	w.Save(0, true)
	w.Save(1, true)
	w.Save(2, false)
	celltest.Await(t, "a trim", func() bool { return first("0.1") > toSaved })
	w.Run(10)
	if toUnsaved == 0 || first("0.2") != toUnsaved || first("2.0") != fromUnsaved {
		t.Error("records were trimmed that a cell has not declared saved")
	}
}
