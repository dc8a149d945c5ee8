package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/vicinity/vicinity/cmd/stress/internal/cluster"
)

type clusterCmd struct {
	Cells     int           `default:"4" help:"Number of cells, each a process."`
	Entities  int           `default:"20000" help:"Number of entities in the whole world."`
	Observers int           `default:"32" help:"Number of observers in each cell."`
	Ticks     int           `default:"120" help:"Stop after this many ticks; with --chaos, not before every fault has happened."`
	Seed      uint64        `default:"1" help:"Seed of everything random."`
	NATS      string        `name:"nats" placeholder:"URL" help:"Your own NATS server, with JetStream (default: an embedded one on loopback)."`
	Deadline  time.Duration `placeholder:"D" help:"How long a tick waits for the other cells (default: 10s, or 250ms with --chaos, and more in a large world)."`
	Verify    bool          `help:"Check every view against a single index that holds the whole world."`
	Chaos     bool          `help:"Pause, cut off and kill cells, and restart the embedded server."`
	Seamless  bool          `help:"Add a halo, regions, pairs, neighbours and travelling observers, which --verify checks too."`
	Crowd     bool          `help:"Put 80% of the entities in the first cell's area, and let the borders follow. Implies --seamless."`

	damage cluster.Damage // set by tests
}

// cellCmd is the process of one cell.
type cellCmd struct{}

// Run ignores the first Ctrl-C, at which the coordinator has a last use for the cell.
func (cellCmd) Run(e *env) error { return cluster.Serve(os.Stdin, e.stdout) }

type clusterOutput struct {
	*cluster.Result
	Repeat string `json:"repeat,omitempty"`
}

// Run starts the cells and prints what they did.
func (c *clusterCmd) Run(e *env) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	o := cluster.Options{
		Cells: c.Cells, Entities: c.Entities, Observers: c.Observers, Ticks: c.Ticks, Seed: c.Seed,
		NATS: c.NATS, Deadline: c.Deadline, Verify: c.Verify, Chaos: c.Chaos, Seamless: c.Seamless, Crowd: c.Crowd, Damage: c.damage,
		Command: func() *exec.Cmd {
			command := exec.Command(self, "cluster-cell")
			command.Args[0] = "stress"
			return command
		},
	}
	if err := o.Check(); err != nil {
		return err
	}
	bar := e.progress("ticking")
	o.Progress = func(ticks int) { bar.set("", float64(ticks)/float64(c.Ticks)) }
	res, err := cluster.Run(e.ctx, o)
	bar.clear()
	if res == nil {
		return err
	}

	out := clusterOutput{Result: res}
	var text strings.Builder
	for _, m := range res.Differences {
		fmt.Fprintf(&text, "mismatch at tick %d: %s\n", m.Tick, m.Difference)
	}
	if res.Lost+res.Duplicated > 0 {
		fmt.Fprintf(&text, "%d entities were lost and %d duplicated\n", res.Lost, res.Duplicated)
	}
	if c.Verify && !res.Interrupted && res.Results > 0 && res.VerifiedTicks == 0 {
		text.WriteString("no tick had complete, right results in every cell\n")
	}
	if text.Len() > 0 {
		out.Repeat = c.repeat()
		err = errors.Join(checkFailed{fmt.Errorf("%sto repeat: %s", text.String(), out.Repeat)}, err)
	}
	return errors.Join(err, e.print(out, func(t *table) { c.tabulate(t, res) }))
}

// repeat leaves out the server's URL, which may hold a password.
func (c *clusterCmd) repeat() string {
	command := fmt.Sprintf("stress cluster --verify --cells %d --entities %d --observers %d --ticks %d --seed %d", c.Cells, c.Entities, c.Observers, c.Ticks, c.Seed)
	if c.Deadline != 0 {
		command += fmt.Sprint(" --deadline ", c.Deadline)
	}
	if c.Crowd {
		command += " --crowd"
	} else if c.Seamless {
		command += " --seamless"
	}
	if c.Chaos {
		command += " --chaos"
	}
	if c.NATS != "" {
		command += " --nats URL"
	}
	return command
}

func (c *clusterCmd) tabulate(t *table, res *cluster.Result) {
	t.row("world\t%d cells, %d entities, %d observers", res.Cells, res.Entities, res.Observers)
	t.ticks(res.Ticks, res.Interrupted)
	t.row("tick time\tp50 %s, p99 %s, max %s", span(res.TickMS.P50*1e6), span(res.TickMS.P99*1e6), span(res.TickMS.Max*1e6))
	each := res.PerTick
	t.row("messages\t%.1f a tick, %.0f bytes in all, for %.1f questions and %.1f ghosts", each.Messages, each.Bytes, each.Questions, each.Ghosts)
	t.row("log\t%.1f records a tick, %.0f bytes in all", each.Records, each.LogBytes)
	t.row("views\t%d results, %d marked partial", res.Results, res.PartialResults)
	if res.Counted {
		t.row("handovers\t%d, with %d entities lost and %d duplicated", res.Handovers, res.Lost, res.Duplicated)
	} else {
		t.row("handovers\t%d; the run ended before the entities could be counted", res.Handovers)
	}
	if c.Seamless || c.Crowd {
		t.row("halo\t%.0f copies, %.0f bytes a tick; partial in %d ticks of a cell", each.Copies, each.HaloBytes, res.PartialTicks)
		t.row("borders\tmoved %d times; the busiest cell has %.2f times the mean", res.Relayouts, res.LoadRatio)
	}
	if res.VerifiedEvents > 0 {
		t.row("events\t%d equal to a single index's", res.VerifiedEvents)
	}
	if c.Verify {
		t.row("verified\t%d ticks complete in every cell, %d mismatches", res.VerifiedTicks, res.Mismatches)
	}
	if f := res.Chaos; f != nil {
		t.row("chaos\t%d pauses, %d disconnections, %d broker restarts", f.Pauses, f.Disconnections, f.BrokerRestarts)
		t.row("\t%d cells killed, %d restarted from a save", f.Kills, f.FromSave)
		t.row("\tkilled in a handover: %d senders, %d receivers, %d pairs", f.SenderKills, f.ReceiverKills, f.PairKills)
		if c.Crowd {
			t.row("\tkilled in a change of layout: %d", f.LayoutKills)
		}
	}
	if res.TransportErrors > 0 {
		t.row("transport\t%d failed calls", res.TransportErrors)
	}
}
