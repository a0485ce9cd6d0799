package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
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
