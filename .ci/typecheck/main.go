// Command typecheck checks the packages that "go list -json -deps -test" prints
// to its input, for the architecture given as its argument. Unlike go vet it
// compiles nothing and skips the function bodies of other modules, so large
// dependencies cost little.
package main

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"path/filepath"
	"strings"
)

// listed is a package as go list describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Module          struct{ Main bool }

	checked map[string]*types.Package // the packages listed earlier
}

// Import implements [types.Importer]. Dependencies are listed first.
func (p *listed) Import(path string) (*types.Package, error) {
	return p.checked[cmp.Or(p.ImportMap[path], path)], nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go list -json -deps -test PACKAGE... | typecheck GOARCH")
	}
	fset, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for in := json.NewDecoder(os.Stdin); in.More(); {
		p := listed{checked: checked}
		if err := in.Decode(&p); err != nil {
			log.Fatal(err)
		}
		if p.ImportPath == "unsafe" || strings.HasSuffix(p.ImportPath, ".test") {
			continue
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				log.Fatal(err)
			}
			files = append(files, file)
		}
		config := types.Config{Importer: &p, Sizes: types.SizesFor("gc", os.Args[1]), IgnoreFuncBodies: !p.Module.Main}
		path, _, _ := strings.Cut(p.ImportPath, " ") // a test's variant has a suffix
		pkg, err := config.Check(path, fset, files, nil)
		if err != nil {
			log.Fatal(err)
		}
		checked[p.ImportPath] = pkg
	}
}
