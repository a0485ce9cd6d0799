//go:build system

package chaos

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/e2e/faultclock"
)

var (
	faultsFlag = flag.Int("faults", 0, "how many faults the long campaign makes")
	kindsFlag  = flag.String("kinds", "", "keep the long campaign to the kinds of fault that match this")
)

func TestSystemEveryKindOfFaultBreaksNoPromise(t *testing.T) {
	runCampaign(t, privileged(t, seedOr(1), briefHold), kinds, len(kinds))
}

func TestALongCampaignBreaksNoPromise(t *testing.T) {
	if *faultsFlag == 0 {
		t.Skip(`"make chaos" runs this`)
	}
	wanted := regexp.MustCompile(*kindsFlag)
	chosen := slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return !wanted.MatchString(k.name) })
	if len(chosen) == 0 {
		t.Fatalf("no kind of fault matches %q", wanted)
	}
	runCampaign(t, privileged(t, seedOr(rand.Uint64N(1e9)+1), 2*time.Second), chosen, *faultsFlag)
}

func privileged(t *testing.T, seed uint64, longestHold time.Duration) setting {
	bin := t.TempDir()
	check(faultclock.Build(bin))
	return setting{bin: bin, seed: seed, longestHold: longestHold, root: true}
}
