// Package chaos breaks a cluster of real programs while clients use it, and
// then checks its promises against what the clients saw and the tasks did:
//
//  1. An acknowledged event survives, and takes effect once.
//  2. Replicas agree.
//  3. No placement breaks a capacity, limit, label or place.
//  4. A container starts at most once, and its result is true or plainly unknown.
//  5. Once faults stop, work that fits is placed, and usage returns to zero.
//
// A seed fixes the faults, their order and each client's choices, but not the
// timing of real processes. A run that fails keeps its directory, and names it.
package chaos

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/e2e/rig"
)

var (
	seedFlag = flag.Uint64("seed", 0, "in place of the test's own")
	keepFlag = flag.Bool("keep", false, "keep the directory of a run that passes")
)

func TestAFewCrashesBreakNoPromise(t *testing.T) {
	unprivileged := slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return k.needsRoot || k.slow })
	runCampaign(t, setting{bin: build(t), seed: seedOr(1), longestHold: briefHold}, unprivileged, len(unprivileged))
}

const briefHold = 400 * time.Millisecond

func build(t *testing.T) string {
	bin := t.TempDir()
	check(rig.Build(bin, "cmd/controller", "cmd/nodeagent"))
	return bin
}

func seedOr(own uint64) uint64 {
	if *seedFlag != 0 {
		return *seedFlag
	}
	return own
}

// dice are the choices of one goroutine.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) fork() dice { return newDice(d.Uint64()) }

func (d dice) heads() bool { return d.IntN(2) == 0 }

func (d dice) upTo(longest time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(longest)))
}

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// check and must stop a goroutine, whose cluster then reports the error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
