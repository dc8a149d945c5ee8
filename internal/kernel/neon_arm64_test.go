//go:build !purego

package kernel_test

import (
	"testing"

	"github.com/vicinity/vicinity/simd"
)

// Otherwise the other tests would compare the plain kernels with themselves.
func TestBestIsNEON(t *testing.T) {
	if got := simd.Best().String(); got != "neon" {
		t.Fatalf("the best set is %s", got)
	}
}
