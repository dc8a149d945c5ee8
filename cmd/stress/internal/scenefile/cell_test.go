package scenefile_test

import (
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
)

func TestTextCell(t *testing.T) {
	for _, s := range []string{"", "gate", "007", "-12", "-1.5", "a=b", "O'Hare", "é"} {
		if got := scenefile.TextCell(s); got != s {
			t.Errorf("TextCell(%q) = %q, want it unchanged", s, got)
		}
	}
	for _, s := range []string{"=1+1", "+1", "-1+1", "-", "-A1", "@SUM(A1)", " =1", "\t1", "\r1", "\n1", "\u200B=1", "＝1", "'=1"} {
		if got := scenefile.TextCell(s); got != "'"+s {
			t.Errorf("TextCell(%q) = %q, want an apostrophe in front", s, got)
		}
	}
}

func TestTextCellGuardsWhatFollowsASeparator(t *testing.T) {
	for in, want := range map[string]string{"a;b": "a;b", "\n=1": "'\n'=1", "a;=1;": "a;'=1;", "a\n@b\t\"+c": "a\n'@b\t'\"+c", "a;'b": "a;''b"} {
		if got := scenefile.TextCell(in); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
