package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const stream, subject = "FLEET", "fleet.events"

// openJournal goes back to the last tick that dir has, if any. The fences are then
// made those of the file again, and keep their occupants.
func (t *tracker) openJournal(dir string, feed bool) (err error) {
	fences := make(map[uint64]trigger.Region)
	for _, r := range t.regions.All() {
		fences[r.Key] = r.Region
	}
	t.journal, err = t.index.OpenJournal(dir, zones.JournalOptions{Feed: feed},
		t.regions.Section("fences", nil), t.fenceNames(), t.vehicles.Section("names"), t.expiry.Section("last reports"))
	if err != nil {
		return err
	}
	if found := t.journal.Recovery(); found.Found {
		log.Printf("recovered tick %d, and dropped a torn tail of %d bytes", found.Tick, found.TornBytes)
	}
	for h, r := range t.regions.All() {
		if fence, ok := fences[r.Key]; ok {
			err = errors.Join(err, t.regions.Update(h, fence))
		} else {
			err = errors.Join(err, t.regions.Destroy(h))
		}
		delete(fences, r.Key)
	}
	for _, fence := range fences {
		_, refused := t.regions.Create(fence)
		err = errors.Join(err, refused)
	}
	return errors.Join(err, t.journal.Checkpoint().Wait()) // only a checkpoint saves the fences' names
}

// fenceNames keeps the names of fences that the file no longer has, for their last events.
func (t *tracker) fenceNames() zones.Section {
	return zones.Section{
		Name: "fence names",
		Save: func() ([]byte, error) { return json.Marshal(t.fences) },
		Load: func(data []byte) (func(), error) {
			names := make(map[uint64]string)
			err := json.Unmarshal(data, &names)
			return func() {
				maps.Copy(names, t.fences)
				t.fences = names
			}, err
		},
	}
}

// message is an event as it is published.
type message struct {
	Tick    uint64 `json:"tick"`
	Kind    string `json:"kind"`
	Fence   string `json:"fence"`
	Vehicle string `json:"vehicle"`
	Reason  string `json:"reason,omitempty"` // of a leave
}

// publish passes the feed to JetStream, until ctx ends. An event is acknowledged only once
// the stream has it. After a crash in between it is sent again under the same ID, and the
// stream drops the repeat.
func (t *tracker) publish(ctx context.Context, url string) error {
	feed, err := trigger.NewFeed(t.journal)
	if err != nil {
		return err
	}
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	config := jetstream.StreamConfig{Name: stream, Subjects: []string{subject}, Duplicates: time.Hour}
	if _, err := js.CreateStream(ctx, config); err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return err
	}
	for {
		events, err := feed.Read(ctx, nil, 0)
		if err != nil {
			return err
		}
		for _, e := range events {
			if err := t.send(ctx, js, e); err != nil {
				return err
			}
		}
		if err := feed.Acknowledge(events[len(events)-1].Number); err != nil {
			return err
		}
	}
}

// send tries until the stream has an event. Meanwhile the later ones wait in the journal.
func (t *tracker) send(ctx context.Context, js jetstream.JetStream, e trigger.FeedEvent) error {
	m := message{Tick: e.Tick, Kind: e.Region.Kind.String(), Fence: t.fences[e.Region.Key]}
	m.Vehicle, _ = t.vehicles.Key(e.Region.ID) // it is kept until the event is acknowledged
	if e.Region.Kind == trigger.Leave {
		m.Reason = e.Reason.String()
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	for {
		_, err := js.Publish(ctx, subject, data, jetstream.WithMsgID(strconv.FormatUint(e.Number, 10)))
		if err == nil {
			return nil
		}
		if !pause(ctx, time.Second) {
			return ctx.Err()
		}
		log.Printf("event %d: %v", e.Number, err)
	}
}
