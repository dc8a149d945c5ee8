//go:build !purego

package simd_test

import (
	"testing"

	"github.com/vicinity/vicinity/internal/simd"
)

// Otherwise the other tests would compare the plain kernels with themselves.
func TestBestIsNEON(t *testing.T) {
	if got := simd.Best().String(); got != "neon" {
		t.Fatalf("the best set is %s", got)
	}
}
