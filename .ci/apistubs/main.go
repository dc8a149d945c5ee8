// Command apistubs prints the exported API of the named packages as Go
// declarations without bodies, so that a person can review it and apidiff can
// compare with it. Each package follows a line "-- FOLDER --". Hidden types that
// the API exposes are printed too.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: apistubs MODULE PACKAGE...")
	}
	module, paths := os.Args[1], os.Args[2:]

	list := exec.Command("go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		log.Fatal(err)
	}
	compiled := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})

	api := stubs{module: module, files: map[string]*file{}}
	for _, path := range paths {
		pkg, err := loader.Import(path)
		if err != nil {
			log.Fatal(err)
		}
		api.file(pkg) // a package counts even if it exports nothing
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				api.declare(pkg.Scope().Lookup(name))
			}
		}
	}

	for _, path := range slices.Sorted(maps.Keys(api.files)) {
		f := api.files[path]
		fmt.Printf("\n-- .%s --\npackage %s\n", strings.TrimPrefix(path, module), f.pkg.Name())
		for _, imported := range slices.Sorted(maps.Keys(f.imports)) {
			fmt.Printf("import %q\n", imported)
		}
		for _, name := range slices.Sorted(maps.Keys(f.decls)) {
			fmt.Println(f.decls[name])
		}
	}
}
