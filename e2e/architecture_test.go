package e2e

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/weft/weft/"

// pure lists the packages that every replica must compute alike, and which of
// the project's packages each may import.
var pure = map[string][]string{
	"resources":       {},
	"events":          {"resources"},
	"packing":         {"resources"},
	"state":           {"resources", "events", "packing"},
	"fsm":             {"resources", "events", "state"},
	"scheduler":       {"resources", "events", "packing", "state"},
	"internal/report": {"resources", "events", "state", "scheduler", "fsm"},
}

var (
	impureImports = []string{"os", "net", "sync", "syscall", "log", "math/rand", "crypto/rand", "context", "runtime"}
	clocks        = []string{"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After"}
	mapWalks      = []string{"maps.Keys", "maps.Values", "maps.All"}
)

func TestOnlyTheTransportImportsNATS(t *testing.T) {
	for _, p := range must(packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedImports}, module+"...")) {
		for path := range p.Imports {
			if strings.HasPrefix(path, "github.com/nats-io/") && !strings.HasPrefix(p.PkgPath, module+"transport") {
				t.Errorf("%s imports %s", p.PkgPath, path)
			}
		}
	}
}

func TestTheCoreIsPure(t *testing.T) {
	var paths []string
	for name := range pure {
		paths = append(paths, module+name)
	}
	mode := packages.NeedName | packages.NeedImports | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	for _, p := range must(packages.Load(&packages.Config{Mode: mode}, paths...)) {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		for path := range p.Imports {
			name, ours := strings.CutPrefix(path, module)
			if ours && !slices.Contains(pure[strings.TrimPrefix(p.PkgPath, module)], name) ||
				slices.ContainsFunc(impureImports, func(bad string) bool { return strings.HasPrefix(path+"/", bad+"/") }) {
				t.Errorf("%s imports %s", p.PkgPath, path)
			}
		}
		for _, file := range p.Syntax {
			ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
				if fault := impurity(p.TypesInfo, node, stack); fault != "" {
					t.Errorf("%s: %s", p.Fset.Position(node.Pos()), fault)
				}
				return true
			})
		}
	}
}

func impurity(info *types.Info, node ast.Node, stack []ast.Node) string {
	switch n := node.(type) {
	case *ast.GoStmt:
		return "a goroutine"
	case *ast.RangeStmt:
		if _, isMap := info.TypeOf(n.X).Underlying().(*types.Map); isMap {
			return "a walk in map order"
		}
	case *ast.CallExpr:
		outer, _ := stack[len(stack)-1].(*ast.CallExpr)
		switch name := types.ExprString(n.Fun); {
		case slices.Contains(clocks, name):
			return "a clock"
		case slices.Contains(mapWalks, name) && (outer == nil || types.ExprString(outer.Fun) != "slices.Sorted"):
			return "a walk in map order"
		}
	case *ast.Ident:
		if object := info.Defs[n]; object != nil && object.Type() != nil {
			if basic, ok := object.Type().Underlying().(*types.Basic); ok && basic.Info()&types.IsFloat != 0 {
				return "a float"
			}
		}
	}
	return ""
}
