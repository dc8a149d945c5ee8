package scenefile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
)

// save writes content under a name that says nothing about its format.
func save(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// describe writes a scene as "id:x,y id:minx,miny..maxx,maxy", with Z if it has one.
func describe(s *scenefile.Scene) string {
	var out []string
	for i, b := range s.Boxes {
		lo, hi := fmt.Sprint(b.Min.X, ",", b.Min.Y), fmt.Sprint(b.Max.X, ",", b.Max.Y)
		if s.Is3D {
			lo, hi = fmt.Sprint(lo, ",", b.Min.Z), fmt.Sprint(hi, ",", b.Max.Z)
		}
		if lo != hi {
			lo += ".." + hi
		}
		out = append(out, s.IDs[i]+":"+lo)
	}
	return strings.Join(out, " ")
}

type accepted struct{ name, columns, content, want string }

func checkAccepted(t *testing.T, cases []accepted) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s, err := scenefile.ReadScene(save(t, c.content), scenefile.Options{Columns: c.columns})
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(s); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

// anyLine is for a refusal whose line is no part of the promise.
const anyLine = -1

type refused struct {
	name, columns, content string
	kind                   error
	line                   int
	cause                  string
}

func checkRefused[T any](t *testing.T, read func(string, scenefile.Options) (T, error), cases []refused) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			path := save(t, c.content)
			_, err := read(path, scenefile.Options{Columns: c.columns})
			e, ok := errors.AsType[*scenefile.Error](err)
			if !ok || !errors.Is(err, c.kind) || e.Line != c.line && c.line != anyLine || !strings.Contains(e.Cause, c.cause) || !strings.HasPrefix(e.Error(), path+": ") {
				t.Errorf("got %v (%v)\nwant line %d: …%s… (%v)", err, errors.Unwrap(err), c.line, c.cause, c.kind)
			}
		})
	}
}

var (
	invalid   = scenefile.ErrInvalid
	ambiguous = scenefile.ErrAmbiguous
	limit     = scenefile.ErrLimit
)
