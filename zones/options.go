package zones

import (
	"fmt"

	"github.com/vicinity/vicinity/simd"
)

// Option configures an index.
type Option func(*config)

type config struct {
	name         string
	simd         simd.Set
	stagingLimit int
}

// defaultStagingLimit lets ten million entries be written three times in a tick.
const defaultStagingLimit = 1 << 25

// WithName adds a name to those of the index's jobs and its evaluators' jobs, as in
// "zones.Fence (arena)", so that recordings and the debug page can tell indexes apart.
// Any text will do, and an empty name is none. It is not saved.
func WithName(name string) Option { return func(c *config) { c.name = name } }

// WithoutSIMD selects the plain Go kernels, as WithSIMD(simd.Go) does. Results are the same.
func WithoutSIMD() Option { return WithSIMD(simd.Go) }

// WithSIMD selects the kernels in place of [simd.Best]. Results are the same. It
// panics if the set is not [simd.Set.Supported].
func WithSIMD(set simd.Set) Option {
	if !set.Supported() {
		panic(fmt.Sprintf("zones: this processor or build does not support %v", set))
	}
	return func(c *config) { c.simd = set }
}

// WithStagingLimit sets how many writes may wait for a fence before more are
// refused with [ErrBacklog]; the default, also for n < 1, is 2^25, which allows
// 2 to 3 GB. Each layer counts its batched and its single writes apart. The limit
// bounds memory, so a small batch counts as more writes than it holds, and memory
// that is already set aside may still be filled past the limit.
func WithStagingLimit(n int) Option {
	return func(c *config) {
		if n > 0 {
			c.stagingLimit = n
		}
	}
}
