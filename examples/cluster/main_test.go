package main

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func TestNoShipIsLost(t *testing.T) {
	check := func(s settings) {
		t.Helper()
		var out strings.Builder
		if err := run(t.Context(), s, &out); err != nil || !strings.HasPrefix(out.String(), "4000 ships") || strings.Contains(out.String(), " 0.0 handovers") {
			t.Errorf("%v\n%s", err, &out)
		}
	}
	s := settings{cells: 4, only: -1, ships: 1000, radars: 20, last: 20, deadline: time.Minute, world: "test"}
	check(s)

	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoLog: true, NoSigs: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	defer broker.WaitForShutdown()
	defer broker.Shutdown()
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	s.nats, s.saves = broker.ClientURL(), t.TempDir()
	check(s)
	s.last, s.ships = 40, 0 // these ships can come only from the saves
	check(s)
}
