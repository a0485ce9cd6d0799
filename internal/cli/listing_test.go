package cli

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/hadoop/importer"
)

func TestALongListingIsWrittenAsAShortOneIs(t *testing.T) {
	for _, count := range []int{partLength + 1, 3 * partLength} {
		items, want := make([]map[string]int, count), "N     SIGN\n"
		for i := range items {
			items[i], want = map[string]int{"n": i + 600}, want+fmt.Sprintf("%-6d<\n", i+600)
		}
		var whole, parted bytes.Buffer
		if err := errors.Join(writeJSON(&whole, items), longJSON(&parted, items)); err != nil || whole.String() != parted.String() {
			t.Errorf("the JSON of %d items differs: %v", count, err)
		}
		var got strings.Builder
		if table(&got, items, "N SIGN", func(m map[string]int) []any { return []any{m["n"], "<"} }); got.String() != want {
			t.Errorf("the table of %d items differs", count)
		}
	}
}

func TestALongImportReportCountsEverySetting(t *testing.T) {
	settings := slices.Repeat([]*importer.Setting{{Outcome: importer.Kept}}, 20*partLength)
	var out strings.Builder
	if reportSettings(&out, settings); !strings.HasSuffix(out.String(), "10000 kept, 0 approximated, 0 ignored\n") {
		t.Errorf("the report ends %q", out.String()[out.Len()-60:])
	}
}
