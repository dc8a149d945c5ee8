package repocheck

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var root = os.DirFS("../..")

// files returns the content of every file with an extension, by path.
func files(t *testing.T, ext string) map[string]string {
	found := make(map[string]string)
	err := fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && name != "." && (d.Name()[0] == '.' || d.Name() == "testdata"):
			return fs.SkipDir
		case path.Ext(name) == ext:
			data, err := fs.ReadFile(root, name)
			found[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
			return err
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d files: %v", len(found), err)
	}
	return found
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

// TestSnippetsCompile finds each paragraph of each Go snippet in the sources.
func TestSnippetsCompile(t *testing.T) {
	var all strings.Builder
	for _, code := range files(t, ".go") {
		all.WriteString(squeeze(code))
	}
	snippet := regexp.MustCompile("(?s)```go\n(.*?)```")
	for name, page := range files(t, ".md") {
		for _, m := range snippet.FindAllStringSubmatch(page, -1) {
			for paragraph := range strings.SplitSeq(m[1], "\n\n") {
				if !strings.Contains(all.String(), squeeze(paragraph)) {
					t.Errorf("%s: no source file has\n%s", name, paragraph)
				}
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	code, link := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`"), regexp.MustCompile(`\]\(([^)#:]+)[)#]`)
	for name, page := range files(t, ".md") {
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			if _, err := fs.Stat(root, path.Join(path.Dir(name), m[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
