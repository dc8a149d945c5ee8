package main

import (
	"fmt"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// stubs collects declarations, by import path.
type stubs struct {
	module string
	files  map[string]*file
}

// file is the declarations of one package, by name.
type file struct {
	*stubs
	pkg     *types.Package
	imports map[string]bool
	decls   map[string]string
}

func (s *stubs) file(pkg *types.Package) *file {
	if s.files[pkg.Path()] == nil {
		s.files[pkg.Path()] = &file{s, pkg, map[string]bool{}, map[string]string{}}
	}
	return s.files[pkg.Path()]
}

// declare adds obj, if it is the module's, and every type that it exposes.
func (s *stubs) declare(obj types.Object) {
	if obj.Pkg() == nil || !strings.HasPrefix(obj.Pkg().Path()+"/", s.module+"/") {
		return
	}
	f, name := s.file(obj.Pkg()), obj.Name()
	if _, seen := f.decls[name]; seen {
		return
	}
	f.decls[name] = "" // types may refer to themselves
	switch obj := obj.(type) {
	case *types.Const:
		f.decls[name] = "const " + name + f.constant(obj)
	case *types.Var:
		f.decls[name] = "var " + name + " " + f.text(obj.Type())
	case *types.Func:
		f.decls[name] = "func " + name + f.signature(obj)
	case *types.TypeName:
		f.decls[name] = "type " + name + f.definition(obj.Type())
	}
}

func (f *file) constant(c *types.Const) string {
	value := c.Val().ExactString()
	if c.Val().Kind() == constant.Float { // keeps a fraction from being an integer division
		value = fmt.Sprintf("%s.0 / %s", constant.Num(c.Val()).ExactString(), constant.Denom(c.Val()).ExactString())
	}
	if basic, ok := c.Type().(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
		return " = " + value
	}
	return " " + f.text(c.Type()) + " = " + value
}

// invented matches the names that the compiler gives to some unnamed results.
var invented = regexp.MustCompile(`#rv\d+ `)

func (f *file) signature(fn *types.Func) string {
	return invented.ReplaceAllString(strings.TrimPrefix(f.text(fn.Type()), "func"), "")
}

func (f *file) definition(t types.Type) string {
	if alias, ok := t.(*types.Alias); ok {
		return f.parameters(alias.TypeParams()) + " = " + f.text(alias.Rhs())
	}
	named := t.(*types.Named)
	var methods []string
	for m := range named.Methods() {
		if m.Exported() {
			methods = append(methods, fmt.Sprintf("\nfunc (%s) %s%s", f.text(m.Signature().Recv().Type()), m.Name(), f.signature(m)))
		}
	}
	slices.Sort(methods)
	return f.parameters(named.TypeParams()) + " " + f.underlying(named.Underlying()) + strings.Join(methods, "")
}

func (f *file) parameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var all []string
	for p := range list.TypeParams() {
		all = append(all, p.Obj().Name()+" "+f.text(p.Constraint()))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

// underlying replaces a struct's hidden fields with one that keeps all a user
// can tell of them: whether they are comparable.
func (f *file) underlying(t types.Type) string {
	s, ok := t.(*types.Struct)
	if !ok {
		return f.text(t)
	}
	var fields, hidden string
	for field := range s.Fields() {
		switch {
		case field.Embedded(): // it may promote fields and methods
			fields += "\t" + f.text(field.Type()) + "\n"
		case field.Exported():
			fields += "\t" + field.Name() + " " + f.text(field.Type()) + "\n"
		case !types.Comparable(field.Type()):
			hidden = "\t_ [0]func()\n"
		case hidden == "":
			hidden = "\t_ struct{}\n"
		}
	}
	return "struct {\n" + fields + hidden + "}"
}

// text spells t, and declares or imports what it names.
func (f *file) text(t types.Type) string {
	f.expose(t)
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == f.pkg {
			return ""
		}
		f.imports[pkg.Path()] = true
		return pkg.Name()
	})
}

func (s *stubs) expose(t types.Type) {
	switch t := t.(type) {
	case interface { // a defined type or an alias
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		s.declare(t.Obj())
		for argument := range t.TypeArgs().Types() {
			s.expose(argument)
		}
	case *types.Map:
		s.expose(t.Key())
		s.expose(t.Elem())
	case interface{ Elem() types.Type }:
		s.expose(t.Elem())
	case *types.Signature:
		for p := range t.TypeParams().TypeParams() {
			s.expose(p.Constraint())
		}
		s.expose(t.Params())
		s.expose(t.Results())
	case *types.Tuple:
		for v := range t.Variables() {
			s.expose(v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			s.expose(field.Type())
		}
	case *types.Interface:
		for m := range t.ExplicitMethods() {
			s.expose(m.Type())
		}
		for embedded := range t.EmbeddedTypes() {
			s.expose(embedded)
		}
	case *types.Union:
		for term := range t.Terms() {
			s.expose(term.Type())
		}
	}
}
