package trigger_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/faultdisk"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// goldenJournal is a durableWorld as format 1's first build kept it, through a checkpoint
// and a restart, with what that build showed of it. It must never be regenerated.
const (
	goldenJournal    = "testdata/journal_v1"
	goldenCheckpoint = "0000000002.checkpoint"
	goldenEarlierLog = "0000000002.log"
	goldenLastLog    = "0000000003.log"
)

func goldenFiles() map[string][]byte {
	files := map[string][]byte{}
	for _, name := range []string{goldenCheckpoint, goldenEarlierLog, goldenLastLog, "state.txt"} {
		files[name] = orPanic(os.ReadFile(filepath.Join(goldenJournal, name)))
	}
	return files
}

func openFiles(disk *faultdisk.Disk) (*durableWorld, *zones.Journal, error) {
	w := newDurableWorld(jobs.New(jobs.WithExecutor(jobs.Inline(), 1)))
	disk.Serve(w.index)
	j, err := w.index.OpenJournal("memory", zones.JournalOptions{Feed: true}, w.sections...)
	return w, j, err
}

func stateWithFeed(w *durableWorld, j *zones.Journal) []string {
	w.results = nil
	lines := w.state()
	for _, e := range orPanic(orPanic(trigger.NewFeed(j)).Read(context.Background(), nil, 0)) {
		r := e.Region
		lines = append(lines, fmt.Sprintln(e.Number, e.Tick, e.Section, r.Region, r.Key, r.Hit, r.Kind, e.Pair.Pair, e.Pair.Kind))
	}
	return lines
}

func TestGoldenJournalOpens(t *testing.T) {
	files := goldenFiles()
	w, j, err := openFiles(faultdisk.New(files))
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Collect(strings.Lines(strings.ReplaceAll(string(files["state.txt"]), "\r", "")))
	if err := errors.Join(differenceOf(stateWithFeed(w, j), want), j.Close()); err != nil {
		t.Fatal(err)
	}
}

// markSize is the frame that follows each sync.
const markSize = 25

func TestDamagedJournalIsRefusedUntouched(t *testing.T) {
	refused := func(what string, files map[string][]byte, want error, cause string) {
		t.Helper()
		disk := faultdisk.New(files)
		w, _, err := openFiles(disk)
		if !errors.Is(err, want) || !strings.Contains(err.Error(), cause) {
			t.Fatalf("%s: got %v, want %v and %q", what, err, want, cause)
		}
		if !maps.EqualFunc(disk.Files(), files, slices.Equal) || w.index.Stats().Entries != 0 || w.walls.Put(1, geom.Box{}) != nil {
			t.Fatalf("%s: the directory or the index has changed", what)
		}
	}
	for _, name := range []string{goldenCheckpoint, goldenEarlierLog, goldenLastLog} {
		files := goldenFiles()
		data := files[name]
		for at := 0; at < len(data)-markSize; at += 1 + len(data)/60 {
			data[at] ^= 0x10
			refused(fmt.Sprint("a bit at ", at), files, zones.ErrCorrupt, name)
			data[at] ^= 0x10
		}
		if name != goldenLastLog {
			files[name] = data[:len(data)/2]
			refused("cut short", files, zones.ErrCorrupt, name)
			delete(files, name)
			refused("deleted", files, zones.ErrCorrupt, "missing")
		}
		data[8] = 2
		files[name] = resealed(data)
		refused("newer", files, zones.ErrVersion, "format 2")
	}
}

func TestTornTailIsDroppedAndReported(t *testing.T) {
	files, last := goldenFiles(), uint64(0)
	whole := files[goldenLastLog]
	for size := 41; size < len(whole); size += 1 + len(whole)/60 {
		files[goldenLastLog] = append(whole[:size:size], "garbage"...)
		disk := faultdisk.New(files)
		w, j, err := openFiles(disk)
		if err != nil || j.Recovery().TornBytes < 7 || j.Recovery().Tick < last {
			t.Fatalf("at %d bytes: %v, after tick %d", size, err, last)
		}
		want := stateWithFeed(w, j)
		last = j.Recovery().Tick
		orPanic(0, j.Close())
		if w, j, err = openFiles(disk); err != nil || j.Recovery() != (zones.Recovery{Found: true, Tick: last}) {
			t.Fatalf("at %d bytes, opening again: %v", size, err)
		}
		if err := errors.Join(differenceOf(stateWithFeed(w, j), want), j.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

// resealed corrects the checksums of a save or a log, as far as it has whole frames.
func resealed(data []byte) []byte {
	data, table := slices.Clone(data), crc32.MakeTable(crc32.Castagnoli)
	for rest, size, sum := data, uint64(12), uint32(0); size+4 <= uint64(len(rest)); {
		sum = crc32.Update(sum, table, rest[:size])
		binary.LittleEndian.PutUint32(rest[size:], sum)
		if rest = rest[size+4:]; len(rest) < 5 {
			break
		}
		size = 5 + uint64(binary.LittleEndian.Uint32(rest[1:]))
	}
	return data
}

// Whatever a log holds, it is refused as damaged or gives a world that works.
func FuzzJournal(f *testing.F) {
	files := goldenFiles()
	whole := files[goldenLastLog]
	f.Add(uint16(0), []byte{}, uint16(0), true)
	f.Add(uint16(700), []byte{1}, uint16(1), true)
	f.Add(uint16(90), []byte("Y"), uint16(9), false)
	f.Fuzz(func(t *testing.T, at uint16, put []byte, drop uint16, reseal bool) {
		lo := int(at) % len(whole)
		if len(put) > 0 && drop%2 == 1 { // most edits keep the frames' lengths
			drop = uint16(len(put))
		}
		if files[goldenLastLog] = slices.Concat(whole[:lo], put, whole[min(len(whole), lo+int(drop)):]); reseal {
			files[goldenLastLog] = resealed(files[goldenLastLog])
		}
		w, j, err := openFiles(faultdisk.New(files))
		if err != nil {
			return
		}
		poll, cancel := context.WithCancel(context.Background())
		cancel()
		_, _ = orPanic(trigger.NewFeed(j)).Read(poll, nil, 0) // it may find damage of its own
		tick := j.Recovery().Tick
		_ = w.regions.Evaluate(tick, w.index.Fence(tick)).Wait() // the regions' tick may be ahead
		if err := errors.Join(j.Checkpoint().Wait(), j.Close()); err != nil {
			t.Fatal(err)
		}
	})
}
