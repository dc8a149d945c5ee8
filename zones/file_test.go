package zones_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// savePathVar makes a test play its other part, in a process of its own.
const savePathVar = "VICINITY_TEST_SAVE"

func saverProcess(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), savePathVar+"="+path)
	return cmd
}

// previousSave writes a file at tick 1, in a directory of its own.
func previousSave(t *testing.T) (path string) {
	x, _ := blankIndex(t)
	putTiles(t, x, 1, 5, 0)
	path = filepath.Join(t.TempDir(), "world.save")
	succeed(t, x.SaveFile(path))
	return path
}

func tickInFile(t *testing.T, path string) uint64 {
	t.Helper()
	x, _ := blankIndex(t)
	tick, err := x.LoadFile(path)
	succeed(t, err)
	return tick
}

func filesBeside(t *testing.T, path string) []os.DirEntry {
	files, err := os.ReadDir(filepath.Dir(path))
	succeed(t, err)
	return files
}

func TestKilledSaveLeavesThePreviousFile(t *testing.T) {
	if path := os.Getenv(savePathVar); path != "" {
		x, _ := blankIndex(t)
		putTiles(t, x, 2, 20_000, 0)
		for long := strings.Repeat("x", 1<<22); ; {
			succeed(t, x.SaveFile(path, textSection("long", &long)))
		}
	}
	path := previousSave(t)
	// A temporary file that outlasts its process shows that the kill came in mid-save.
	for len(filesBeside(t, path)) == 1 {
		cmd, ended := saverProcess(t, path), make(chan error, 1)
		succeed(t, cmd.Start())
		go func() { ended <- cmd.Wait() }()
		for len(filesBeside(t, path)) == 1 {
			select {
			case err := <-ended:
				t.Fatalf("the saver ended by itself: %v", err)
			case <-time.After(time.Millisecond):
			}
		}
		succeed(t, cmd.Process.Kill())
		if err := <-ended; err == nil {
			t.Fatal("the saver was not killed")
		}
		if tick := tickInFile(t, path); tick != 1 && tick != 2 {
			t.Fatalf("the file has tick %d", tick)
		}
	}
	x, _ := blankIndex(t)
	succeed(t, x.Fence(3).Wait(), x.SaveFile(path))
	if tick := tickInFile(t, path); tick != 3 {
		t.Errorf("the next save left tick %d", tick)
	}
}

func TestFileSavesLandInOrder(t *testing.T) {
	path := previousSave(t)
	x, _ := blankIndex(t)
	long := strings.Repeat("x", 1<<22)
	x.Fence(2)
	slow := x.StartSaveFile(path, textSection("long", &long))
	refused := x.StartSaveFile(path, zones.Section{})
	x.Fence(3)
	succeed(t, jobs.Combine(slow, x.StartSaveFile(path)).Wait())
	if tick := tickInFile(t, path); tick != 3 || refused.Wait() == nil || len(filesBeside(t, path)) != 1 {
		t.Errorf("tick %d, files %v, the bad save's error %v", tick, filesBeside(t, path), refused.Err())
	}
}

func TestSaveAndLoadRefuseBadPaths(t *testing.T) {
	path := previousSave(t)
	x, _ := blankIndex(t)
	dir := filepath.Dir(path)
	for _, bad := range []string{"", dir, filepath.Join(dir, "missing", "world.save"), filepath.Join(path, "below")} {
		_, err := x.LoadFile(bad)
		for _, err := range []error{err, x.SaveFile(bad)} {
			if _, ok := errors.AsType[*os.PathError](err); !ok || !strings.Contains(err.Error(), bad) {
				t.Errorf("path %q: %v", bad, err)
			}
		}
	}
	if _, err := x.LoadFile(path + "2"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	data, err := os.ReadFile(path)
	succeed(t, err, os.WriteFile(path, append(data, 0), 0o600))
	if _, err := x.LoadFile(path); !errors.Is(err, zones.ErrCorrupt) {
		t.Errorf("a byte too many: %v", err)
	}
	wantWorld(t, x, nil)
}
