//go:build system

package e2e

import "testing"

func TestSystemFloodsOnManyConnectionsCauseNoElection(t *testing.T) {
	expectServiceThroughFloods(t, 3, 64, 5)
}
