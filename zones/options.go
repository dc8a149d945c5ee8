package zones

// Option configures an index.
type Option func(*config)

type config struct {
	noSIMD       bool
	stagingLimit int
}

// defaultStagingLimit lets ten million entries be written three times in a tick.
const defaultStagingLimit = 1 << 25

// WithoutSIMD selects the plain Go kernels. Results are the same.
func WithoutSIMD() Option { return func(c *config) { c.noSIMD = true } }

// WithStagingLimit sets how many writes may wait for a fence before more are
// refused with [ErrBacklog]; the default, also for n < 1, is 2^25. Each layer
// counts its batched and its single writes apart, and a batch as at least
// eight, or half the room that it last took. Room that is already set aside may
// still be filled past the limit.
func WithStagingLimit(n int) Option {
	return func(c *config) {
		if n > 0 {
			c.stagingLimit = n
		}
	}
}
