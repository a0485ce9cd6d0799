//go:build hadoop

package hadoop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// comparedNodes are the nodes that java/Cases.java knows by address.
var comparedNodes = []node{
	{"127.0.0.2", "/r1", "", 8192, 4},
	{"127.0.0.3", "/r1", "", 8192, 4},
	{"127.0.0.4", "/r2", "", 8192, 4},
	{"127.0.0.5", "/r3", "ssd", 8192, 4},
	{"127.0.0.6", "/r3", "gpu", 8192, 1},
	{"127.0.0.7", "/r3", "gpu", 2048, 4},
	{"127.0.0.8", "/r3", "clock", 8192, 4},
}

// differences has each case in which Weft may differ: its outcome on Weft, and
// the start of the row in docs/yarn-differences.md that says so.
var differences = map[string]struct{ outcome, row string }{
	"size: each amount fits a different node":      {invalidAsk, "A request that fits no single node may be accepted"},
	"size: rounds past the queue's maximum":        {invalidAsk, "Rounding can pass a queue's maximum"},
	"call: withdraw an oversized ask":              {invalidAsk + ", then nothing", "Withdrawing an oversized ask is refused too"},
	"call: an ask beside a resize":                 {"1 update errors, and <1024,1,0>", "An attempt can keep an earlier one's containers; containers can be resized"},
	"place: only a rack":                           {"c", requiredRack},
	"place: only a or its rack, and a is full":     {"b", requiredRack},
	"place: only a or another rack, and a is full": {"c", requiredRack},
	"rows: a host with no rack row":                {"a", "A request is rows for host, rack and `*`"},
	"rows: a host's count is spent by its grant":   {"a, then a", "A host's count falls with each grant"},
	"label: none, on a required host that has one": {invalidAsk, "A request that fits no single node may be accepted"},
	"label: the queue's default":                   {"unlabelled", "A queue or an application may have a default label"},
}

const (
	invalidAsk   = "InvalidResourceRequestException"
	requiredRack = "A request that requires a rack"
)

func TestOutcomesAgreeWithRealYARN(t *testing.T) {
	t.Parallel()
	var onYARN, onWeft map[string]string
	ran := t.Run("YARN", func(t *testing.T) {
		conf := rackAware(t)
		realYARN(t, conf, comparedNodes)
		onYARN = outcomes(t, conf)
	}) && t.Run("Weft", func(t *testing.T) {
		c := start(t, "testdata/compare.yaml", comparedNodes)
		c.configure(rackAware(t))
		onWeft = outcomes(t, c.conf)
	})
	if !ran || len(onYARN) == 0 || len(onYARN) != len(onWeft) {
		t.Fatalf("%d cases ran on YARN, and %d on Weft", len(onYARN), len(onWeft))
	}

	page := read("../../docs/yarn-differences.md")
	for name, difference := range differences {
		if onYARN[name] == onWeft[name] {
			t.Errorf("%s: listed as a difference, but both give %q", name, onYARN[name])
		}
		if !strings.Contains(page, "\n| "+difference.row) {
			t.Errorf("%s: no documented difference begins %q", name, difference.row)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(onYARN)) {
		want := onYARN[name]
		if difference, listed := differences[name]; listed {
			want = difference.outcome
		}
		if onWeft[name] != want {
			t.Errorf("%s: Weft gives %q, not %q", name, onWeft[name], want)
		}
	}
}

// rackAware starts a configuration with a table of racks, since clients work those out themselves.
func rackAware(t *testing.T) string {
	conf, table := t.TempDir(), ""
	for _, n := range comparedNodes {
		table += fmt.Sprintln(n.address, n.rack)
	}
	write(conf+"/racks", table)
	settings{
		"net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
		"net.topology.table.file.name":          conf + "/racks",
	}.write(conf + "/core-site.xml")
	return conf
}

func outcomes(t *testing.T, conf string) map[string]string {
	printed := java(t, conf, "Cases").succeeds()
	t.Log("\n" + printed)
	byCase := map[string]string{}
	for line := range strings.Lines(printed) {
		name, outcome, _ := strings.Cut(strings.TrimSpace(line), "\t")
		byCase[name] = outcome
	}
	return byCase
}
