package memory

import (
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unsafe" // the kernel is told an address range, whatever its type
)

const (
	hugePage = 2 << 20

	// The same on every Linux port.
	madvHugePage   = 14
	madvNoHugePage = 15
)

var adviceWanted = sync.OnceValue(func() bool {
	mode, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return err == nil && wantsAdvice(string(mode), os.Getenv("GODEBUG"))
})

// wantsAdvice is true only where the kernel gives huge pages on request alone.
// Elsewhere asking gains nothing, and cannot be undone: the only other advice
// forbids them.
func wantsAdvice(mode, godebug string) bool {
	disabled := false
	for setting := range strings.SplitSeq(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, "disablethp="); ok {
			disabled = value != "0" // the last one counts, as in the runtime
		}
	}
	return !disabled && strings.Contains(mode, "[madvise]")
}

// advised counts the arrays on each huge page. There can be two, because an
// array's memory may be reused before its cleanup runs.
var advised = struct {
	sync.Mutex
	arrays map[uintptr]int
}{arrays: map[uintptr]int{}}

// span is some whole huge pages.
type span struct{ start, end uintptr }

// adviseHuge asks for huge pages under an array that is read at random, where
// small ones cost a miss in the address cache for nearly every entry. The advice
// stays with the addresses, which the heap reuses, so it is withdrawn once the
// array has been collected.
func adviseHuge[T any](s []T) {
	size := uintptr(len(s)) * unsafe.Sizeof(*new(T))
	if size < 2*hugePage || !adviceWanted() {
		return
	}
	at := uintptr(unsafe.Pointer(&s[0]))
	pages := span{(at + hugePage - 1) &^ (hugePage - 1), (at + size) &^ (hugePage - 1)}
	advised.Lock()
	defer advised.Unlock()
	for page := pages.start; page < pages.end; page += hugePage {
		advised.arrays[page]++
	}
	pages.advise(madvHugePage)
	runtime.AddCleanup(&s[0], span.withdraw, pages)
}

func (s span) withdraw() {
	advised.Lock()
	defer advised.Unlock()
	for page := s.start; page < s.end; page += hugePage {
		if advised.arrays[page]--; advised.arrays[page] == 0 {
			delete(advised.arrays, page)
			span{page, page + hugePage}.advise(madvNoHugePage)
		}
	}
}

// advise ignores failure, since it is only advice.
func (s span) advise(advice uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, s.start, s.end-s.start, advice)
}
