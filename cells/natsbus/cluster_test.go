package natsbus_test

import (
	"context"
	"flag"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/cells/natsbus"
	"github.com/vicinity/vicinity/internal/testkit/celltest"
)

var replicated = flag.Bool("replicated", false, "test on three servers, whose elections take many seconds")

func TestAReplicatedLogOutlivesItsLeader(t *testing.T) {
	if !*replicated {
		t.Skip("needs -replicated")
	}
	var ports [3]int
	var routes []string
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		ports[i], routes = l.Addr().(*net.TCPAddr).Port, append(routes, "nats://"+l.Addr().String())
		must(t, l.Close())
	}
	var brokers []*broker
	for i, port := range ports {
		brokers = append(brokers, startBroker(t, func(o *server.Options) {
			o.ServerName, o.Routes = fmt.Sprint("server", i), server.RoutesFromStr(strings.Join(routes, ","))
			o.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}
		}))
	}
	w := celltest.Start(t, celltest.Options{
		Seed: 4, Entries: 120, Observers: 5, NX: 2, NY: 2, Deadline: 200 * time.Millisecond, Pace: 10 * time.Millisecond,
		Transport: func(cell int) (bus cells.Transport, hangUp func()) {
			b := brokers[cell%3]
			if !b.server.Running() {
				b = brokers[(cell+1)%3]
			}
			conn := b.connect()
			celltest.Await(t, "the stream", func() bool {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				bus, _ = natsbus.New(ctx, conn, "test", natsbus.WithReplicas(3))
				return bus != nil
			})
			return bus, conn.Close
		},
	})
	w.Settle()
	w.Save(0, true)
	w.Run(20)
	stopped := false
	for _, b := range brokers {
		if !stopped && b.server.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, "vicinity-test") {
			b.stop()
			stopped = true
		}
	}
	w.Kill(0)
	w.Restart(0)
	if w.Settle(); !stopped {
		t.Error("the stream had no leader to stop")
	}
}
