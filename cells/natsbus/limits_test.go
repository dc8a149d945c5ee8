package natsbus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/cells/natsbus"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// configured starts a server with some lines of a configuration file.
func configured(t *testing.T, lines string) *broker {
	path := filepath.Join(t.TempDir(), "nats.conf")
	must(t, os.WriteFile(path, []byte(lines), 0o600))
	return startBroker(t, func(o *server.Options) { must(t, o.ProcessConfigFile(path)) })
}

// permitted starts a server whose one user has the given permissions.
func permitted(t *testing.T, permissions string) *broker {
	return configured(t, "no_auth_user: u\nauthorization { users: [{user: u, password: p, permissions: {"+permissions+"}}] }")
}

// limited starts a server whose one account has the given limits.
func limited(t *testing.T, limits string) *broker {
	return configured(t, "no_auth_user: u\naccounts { A { users: [{user: u, password: p}], "+limits+" } }")
}

// create makes the stream of the world "w", as an operator would.
func (b *broker) create(c jetstream.StreamConfig) {
	js, err := jetstream.New(b.connect())
	must(b.t, err)
	c.Name, c.Subjects, c.Discard = "vicinity-w", []string{"vicinity.w.log.*.*"}, jetstream.DiscardNew
	_, err = js.CreateStream(b.t.Context(), c)
	must(b.t, err)
}

func says(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// side is one of two cells, with the border at x = 100.
type side struct {
	*cells.Cell
	index  *zones.Index
	faults []error
}

func (b *broker) side(number int, save []byte) *side {
	sched := jobs.New(jobs.WithWorkers(1))
	b.t.Cleanup(sched.Close)
	s := &side{index: zones.New(sched)}
	var err error
	s.Cell, err = cells.New(s.index, fov.New(s.index), cells.Config{
		Cell: number, Layout: cells.Grid(geom.Rect(0, 0, 200, 100), 2, 1, 1), Reach: 5, Transport: b.bus("w"),
		Deadline: 20 * time.Millisecond, OnError: func(err error) { s.faults = append(s.faults, err) },
	})
	must(b.t, err)
	b.t.Cleanup(s.Close)
	if save != nil {
		_, err = s.index.Load(bytes.NewReader(save), s.Section("cell"))
		must(b.t, err)
	}
	return s
}

// tick sends all that the cell has across the border.
func (s *side) tick(t *testing.T, number int) error {
	_, err := s.Receive(t.Context())
	if err != nil {
		return err
	}
	for h := range s.Handovers() {
		if h.To == number {
			err = errors.Join(err, s.index.Move(h.ID, geom.Point(geom.Vec{X: float64(101 - 2*number)})))
		}
	}
	return errors.Join(err, s.Send())
}

// tickUntil ticks both cells until done.
func tickUntil(t *testing.T, pair [2]*side, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Microsecond) {
		other := make(chan error)
		go func() { other <- pair[1].tick(t, 1) }()
		must(t, errors.Join(pair[0].tick(t, 0), <-other))
		if time.Since(start) > 15*time.Second {
			t.Fatalf("gave up waiting for %s: %+v", what, pair[0].Stats())
		}
	}
}

func TestAFullLogIsTrimmedOnceBothCellsHaveSaved(t *testing.T) {
	for name, c := range map[string]struct {
		stream  jetstream.StreamConfig
		account string
	}{
		"bytes":    {stream: jetstream.StreamConfig{MaxBytes: 8192}},
		"messages": {stream: jetstream.StreamConfig{MaxMsgs: 40}},
		"subject":  {stream: jetstream.StreamConfig{MaxMsgsPerSubject: 20, DiscardNewPerSubject: true}},
		"account":  {account: "max_file: 8192"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := limited(t, "jetstream: {"+c.account+"}")
			b.create(c.stream)
			pair := [2]*side{b.side(0, nil), b.side(1, nil)}
			must(t, pair[0].index.Put(1, geom.Point(geom.Vec{X: 101})))
			tickUntil(t, pair, "a full log", func() bool { return len(pair[0].faults)+len(pair[1].faults) > 0 })
			for bus := b.bus("w"); ; { // leave no room for the smallest record
				if _, err := bus.Append(t.Context(), 2, 2, nil); err != nil || name == "subject" {
					break
				}
			}
			var saves [2][]byte
			for i, s := range pair {
				var save bytes.Buffer
				must(t, errors.Join(s.index.Save(&save, s.Section("cell")), s.Saved(s.Stats().Tick)))
				saves[i] = save.Bytes()
			}
			handOver := func() {
				goal := pair[0].Stats().Arrived + 2
				tickUntil(t, pair, "handovers", func() bool { return pair[0].Stats().Arrived >= goal })
			}
			handOver()
			for i, s := range pair {
				s.Close()
				pair[i] = b.side(i, saves[i])
			}
			tickUntil(t, pair, "the replay", func() bool { return pair[0].Stats().Tick > 0 && pair[0].Stats().Arrived > 0 })
			handOver()
		})
	}
}

func TestARecordFitsASmallStream(t *testing.T) {
	b := startBroker(t, nil)
	b.create(jetstream.StreamConfig{MaxBytes: 8192})
	bus := b.bus("w")
	add(t, bus, 0, 1, make([]byte, bus.MaxMessage()))
}

func TestTheManualsPermissionsAreEnough(t *testing.T) {
	const subjects = `["vicinity.w.>", "$JS.API.>", "_INBOX.>"]`
	b := permitted(t, "publish: "+subjects+", subscribe: "+subjects)
	pair := [2]*side{b.side(0, nil), b.side(1, nil)}
	must(t, pair[0].index.Put(1, geom.Point(geom.Vec{X: 101})))
	tickUntil(t, pair, "a handover", func() bool { return pair[0].Stats().Arrived > 0 })
	must(t, errors.Join(slices.Concat(pair[0].faults, pair[1].faults)...))
}

func TestEveryDeniedSubjectIsNamed(t *testing.T) {
	nothing := func(cells.Record) {}
	readLog := func(ctx context.Context, bus cells.Transport) error { return bus.Read(ctx, 0, 2, 0, nothing) }
	for _, c := range []struct {
		action, subject string
		use             func(context.Context, cells.Transport) error // nil if New must fail
	}{
		{"publish", "$JS.API.STREAM.INFO.vicinity-w", nil},
		{"publish", "$JS.API.STREAM.CREATE.vicinity-w", nil},
		{"subscribe", "_INBOX.>", nil},
		{"publish", "$JS.API.CONSUMER.CREATE.>", readLog},
		{"publish", "$JS.API.CONSUMER.MSG.NEXT.>", readLog},
		{"publish", "$JS.API.STREAM.PURGE.vicinity-w", func(ctx context.Context, bus cells.Transport) error { return bus.Trim(ctx, 0, 1, 1) }},
		{"publish", "vicinity.w.log.0.1", func(ctx context.Context, bus cells.Transport) error {
			_, err := bus.Append(ctx, 0, 1, nil)
			return err
		}},
		{"subscribe", "vicinity.w.cell.0", func(ctx context.Context, bus cells.Transport) error {
			_ = bus.Listen(ctx, 0, func([]byte) {}) // a cell tries again, and must be told again
			return bus.Listen(ctx, 0, func([]byte) {})
		}},
		{"publish", "vicinity.w.cell.1", func(ctx context.Context, bus cells.Transport) (err error) {
			for ; err == nil && ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if err := bus.Send(ctx, 2, nil); err != nil {
					return errors.New("a message to another cell failed")
				}
				err = bus.Send(ctx, 1, nil)
			}
			return err
		}},
	} {
		t.Run(c.action+" "+c.subject, func(t *testing.T) {
			t.Parallel()
			conn := permitted(t, fmt.Sprintf("%s: {deny: %q}", c.action, c.subject)).connect()
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			bus, err := natsbus.New(ctx, conn, "w")
			if c.use != nil {
				must(t, err)
				err = c.use(ctx, bus)
			}
			says(t, err, "permissions for vicinity.w.>, $JS.API.> and _INBOX.>", `"`+strings.TrimSuffix(c.subject, ">"))
			if !errors.Is(err, nats.ErrPermissionViolation) || strings.Contains(err.Error(), "needs JetStream") || ctx.Err() != nil {
				t.Errorf("%v, %v", err, ctx.Err())
			}
		})
	}
}

func TestARevokedSubscriptionIsReported(t *testing.T) {
	user := func(deny ...string) []*server.User {
		return []*server.User{{Username: "u", Password: "p", Permissions: &server.Permissions{Subscribe: &server.SubjectPermission{Deny: deny}}}}
	}
	b := startBroker(t, func(o *server.Options) { o.Users = user("other") })
	conn := b.connect(nats.UserInfo("u", "p"))
	bus, err := natsbus.New(t.Context(), conn, "w")
	must(t, err)
	must(t, bus.Listen(t.Context(), 0, func([]byte) {}))
	options := b.options.Clone()
	options.Users = user("vicinity.w.cell.0")
	must(t, errors.Join(b.server.ReloadOptions(options), conn.Flush()))
	says(t, bus.Send(t.Context(), 1, nil), `Subscription to "vicinity.w.cell.0"`)
}

func TestALimitOnSubscriptionsIsReported(t *testing.T) {
	bus := startBroker(t, func(o *server.Options) { o.MaxSubs = 1 }).bus("w") // the one is for replies
	if err := bus.Listen(t.Context(), 0, func([]byte) {}); !errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		t.Error(err)
	}
}

func TestAStreamThatIsNotAsAskedIsRefused(t *testing.T) {
	b := startBroker(t, nil)
	b.bus("w")
	_, err := natsbus.New(t.Context(), b.connect(), "w", natsbus.WithReplicas(3))
	if says(t, err, "1 of the 3 replicas"); !errors.Is(err, natsbus.ErrConfig) {
		t.Error(err)
	}
	b = startBroker(t, nil)
	js, err := jetstream.New(b.connect())
	must(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "vicinity-w", Subjects: []string{"vicinity.w.log.*.*"}, AllowMsgCounter: true})
	must(t, err)
	_, err = natsbus.New(t.Context(), b.connect(), "w")
	says(t, err, "counters")
}

func TestAnAccountsRefusalIsNotBlamedOnJetStream(t *testing.T) {
	_, err := natsbus.New(t.Context(), limited(t, "jetstream: {max_bytes_required: true}").connect(), "w")
	if says(t, err, "max bytes"); strings.Contains(err.Error(), "needs JetStream") {
		t.Error(err)
	}
	_, err = natsbus.New(t.Context(), startBroker(t, func(o *server.Options) { o.JetStream = false }).connect(), "w")
	says(t, err, "needs JetStream")
}

func TestTheLogIsReadWithinLimitsOnConsumers(t *testing.T) {
	for name, c := range map[string]struct {
		server server.JSLimitOpts
		stream jetstream.StreamConsumerLimits
	}{
		"large batch": {server: server.JSLimitOpts{MaxRequestBatch: 10000}},
		"small batch": {server: server.JSLimitOpts{MaxRequestBatch: 10}},
		"one by one":  {server: server.JSLimitOpts{MaxRequestBatch: 1}},
		"pending":     {server: server.JSLimitOpts{MaxAckPending: 5}, stream: jetstream.StreamConsumerLimits{MaxAckPending: 5}},
		"inactive":    {stream: jetstream.StreamConsumerLimits{InactiveThreshold: 10 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBroker(t, func(o *server.Options) { o.JetStreamLimits = c.server })
			b.create(jetstream.StreamConfig{ConsumerLimits: c.stream})
			bus, count := b.bus("w"), 0
			for range 50 {
				add(t, bus, 0, 1, nil)
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := bus.Read(ctx, 1, 2, 0, func(cells.Record) {
				if count++; count == 50 {
					cancel()
				}
			})
			if count != 50 {
				t.Errorf("read %d records: %v", count, err)
			}
		})
	}
}

func TestTooFewConsumersAreReportedAtTheStart(t *testing.T) {
	for name, c := range map[string]struct {
		cells, stream  int
		account, limit string
	}{
		"default": {1024, 0, "", "limit is 1000"},
		"stream":  {3, 2, "", "limit is 2"},
		"account": {3, 0, "max_consumers: 2", "limit is 2"},
		"raised":  {1024, 2048, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := limited(t, "jetstream: {"+c.account+"}")
			b.create(jetstream.StreamConfig{MaxConsumers: c.stream})
			bus := b.bus("w")
			add(t, bus, 1, 0, nil)
			readOne := func() error {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				return bus.Read(ctx, 0, c.cells, 0, func(cells.Record) { cancel() })
			}
			if c.limit != "" {
				says(t, readOne(), "max_consumers", c.limit)
			}
			if err := readOne(); !errors.Is(err, context.Canceled) {
				t.Errorf("a cell that there is room for: %v", err)
			}
		})
	}
}

func TestACellThatIsRefusedAConsumerIsToldWhatToRaise(t *testing.T) {
	bus := startBroker(t, func(o *server.Options) { o.JetStreamLimits.DefaultMaxConsumers = 1 }).bus("w")
	add(t, bus, 0, 1, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var refusal error
	_ = bus.Read(ctx, 0, 2, 0, func(cells.Record) {
		defer cancel()
		refusal = bus.Read(ctx, 1, 2, 0, func(cells.Record) { cancel() })
	})
	says(t, refusal, "raise max_consumers")
}
