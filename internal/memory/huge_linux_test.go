package memory

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

// advisedMappings counts the mappings that ask for huge pages.
func advisedMappings(t *testing.T) (n int) {
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Skip(err)
	}
	for line := range strings.Lines(string(maps)) {
		if strings.HasPrefix(line, "VmFlags:") && strings.Contains(line, " hg") {
			n++
		}
	}
	return n
}

func TestAdviceEndsWithTheArray(t *testing.T) {
	before := advisedMappings(t)
	array := Allocate[uint64](4 << 20)
	if runtime.GC(); advisedMappings(t) == before {
		t.Skip("no huge pages on request here")
	}
	runtime.KeepAlive(array)
	for deadline := time.Now().Add(20 * time.Second); advisedMappings(t) != before; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Now().After(deadline) {
			t.Fatal("the heap still asks for huge pages")
		}
	}
}

func TestDisableTHPIsHonoured(t *testing.T) {
	if os.Getenv("GODEBUG") != "disablethp=1" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "GODEBUG=disablethp=1")
		out, err := child.CombinedOutput()
		if child.ProcessState == nil {
			t.Skip(err) // under emulation, say
		} else if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	before := advisedMappings(t)
	array := Allocate[uint64](4 << 20)
	if advisedMappings(t) != before {
		t.Error("asked for huge pages")
	}
	runtime.KeepAlive(array)
}

func TestWhenAdviceIsWanted(t *testing.T) {
	const onRequest = "always [madvise] never"
	for _, c := range []struct {
		mode, godebug string
		want          bool
	}{
		{onRequest, "", true},
		{onRequest, "gctrace=1,disablethp=1", false},
		{onRequest, "disablethp=1,disablethp=0", true},
		{"[always] madvise never", "", false},
		{"always madvise [never]", "", false},
	} {
		if wantsAdvice(c.mode, c.godebug) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
