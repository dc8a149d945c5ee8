package trigger_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/vicinity/vicinity/internal/testkit/faultdisk"
	"github.com/vicinity/vicinity/trigger"
)

// goldenReasons is a durableWorld in format 1 whose feed has a Leave for each reason in
// the checkpoint, and again in the log. It must never be regenerated.
const goldenReasons = "testdata/journal_v1_reasons"

func TestGoldenJournalKeepsReasons(t *testing.T) {
	files := map[string][]byte{}
	for _, f := range orPanic(os.ReadDir(goldenReasons)) {
		files[f.Name()] = orPanic(os.ReadFile(filepath.Join(goldenReasons, f.Name())))
	}
	_, j, err := openFiles(faultdisk.New(files))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { orPanic(0, j.Close()) }()
	var got, want []string
	for _, e := range orPanic(orPanic(trigger.NewFeed(j)).Read(context.Background(), nil, 0)) {
		if e.Region.Kind == trigger.Leave || e.Reason != 0 {
			got = append(got, fmt.Sprint(e.Region.Key, " ", e.Region.ID, " ", e.Reason))
		}
	}
	for key := range 2 {
		for id, reason := range []string{"moved out", "filtered", "disabled", "removed", "expired", "region changed"} {
			want = append(want, fmt.Sprint(key, " ", 10*key+id, " ", reason))
		}
	}
	if err := differenceOf(got, want); err != nil {
		t.Fatal(err)
	}
}
