//go:build unix && !race

package integration

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/vicinity/vicinity/internal/testkit/worldtest"
)

var stressBinary = sync.OnceValue(func() string {
	dir := worldtest.Must(os.MkdirTemp("", "stress"))
	atExit = append(atExit, func() { _ = os.RemoveAll(dir) })
	if out, err := exec.Command("go", "build", "-C", "..", "-ldflags=-s -w", "-o", dir, "./cmd/stress").CombinedOutput(); err != nil {
		panic(string(out))
	}
	return filepath.Join(dir, "stress")
})

// openStressTab builds the command first, which can take minutes: that must not count
// against the tab, nor slow the tests that run beside it.
func openStressTab(t *testing.T) *tab {
	stressBinary()
	return openTab(t)
}

// stress starts the command with a page, and visits that.
func (b *tab) stress(args ...string) (cmd *exec.Cmd, stdout *bytes.Buffer) {
	b.t.Helper()
	cmd, stdout = exec.CommandContext(b.t.Context(), stressBinary(), append(args, "--serve", "0")...), new(bytes.Buffer)
	cmd.Stdout = stdout
	notes := bufio.NewScanner(worldtest.Must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { _ = cmd.Wait() }) // it is killed, unless the test has ended it
	for notes.Scan() {
		if url, ok := strings.CutPrefix(notes.Text(), "watch at "); ok {
			b.visit(url)
			return cmd, stdout
		}
		b.t.Log(notes.Text())
	}
	b.t.Fatal("stress served no page")
	return nil, nil
}

func file(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAServedFileKeepsItsIDsAndItsShape(t *testing.T) {
	b, rows := openStressTab(t), "id,x,y\n"
	for i := range 400 {
		rows += fmt.Sprintf("%d,%d,%d\n", 1234+i, 5*(i%20), 5*(i/20))
	}
	cmd, _ := b.stress("run", "--scene", file(t, "places.csv", rows), "--rate", "1000")
	b.search("1")
	b.shows("title", "Region 1") // and not the first row
	b.search("1444")
	b.shows("title", "Entry 1444")
	b.holds(`document.querySelector("#counters dd").textContent.length > 4`) // a thousand ticks
	var x, y float64
	if _, err := fmt.Sscanf(b.text("rows"), "LayerdefaultCategories0x0X%gY%g", &x, &y); err != nil || x == 50 || x < 49.5 || x > 50.5 || y < 49.5 || y > 50.5 {
		t.Errorf("it began at 50, 50, and has %s", b.text("rows"))
	}

	// A stopped process keeps its connections open.
	b.shows("status", "live")
	want(t, "stopping", cmd.Process.Signal(syscall.SIGSTOP), nil)
	b.shows("status", "has not answered for")
	want(t, "continuing", cmd.Process.Signal(syscall.SIGCONT), nil)
	b.shows("status", "live")
}

func TestAReplayPlaysPausesAndSeeks(t *testing.T) {
	b, rows := openStressTab(t), "time,id,x,y\n"
	for i := range 50 {
		rows += fmt.Sprintf("2024-05-01T10:00:%02dZ,<b>van,%d,%d\n", i, 2*i, i)
	}
	args := []string{"replay", file(t, "trace.csv", rows), "--regions", file(t, "fences.csv", "id,minx,miny,maxx,maxy\n<i>depot,20,0,40,50\n")}
	cmd, stdout := b.stress(append(args, "--rate", "2")...) // so that it cannot end between two clicks
	slide := func(share float64) {
		eval[bool](b, fmt.Sprintf(`{ const s = document.getElementById("slider"); s.value = %v; s.dispatchEvent(new Event("input")) }`, share))
	}
	slide(1)
	b.shows("status", "end of the replay")
	b.search("<i>depot")
	b.shows("lists", "<b>vanleave: moved out, 2024-05-01T10:00:21Z<b>vanenter, 2024-05-01T10:00:10Z")

	slide(0.3)
	b.shows("played", "10:00:15Z")
	b.shows("lists", "Occupants1<b>vanEvents1 since")
	b.photograph("replay")
	slide(0.1)
	b.shows("lists", "Occupants0Events0 since")
	b.do(chromedp.Click("#play"))
	b.shows("play", "Pause")
	b.do(chromedp.Click("#play"))
	b.shows("status", "replay stopped")
	slide(0.96)
	b.shows("played", "10:00:48Z")
	b.do(chromedp.Click("#play"))
	b.shows("status", "end of the replay")

	want(t, "interrupting", cmd.Process.Signal(os.Interrupt), nil)
	want(t, "the exit", cmd.Wait(), nil)
	want(t, "the events, each once", stdout.String(), string(worldtest.Must(exec.Command(stressBinary(), args...).Output())))
}
