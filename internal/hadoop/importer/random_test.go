package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft/resources"
)

// Rounding must never leave guarantees above the limits that Weft checks them against.
func TestAnyTreeOfCapacitiesApplies(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		capacity := func() string {
			n := random.Float64() * 100
			return []string{
				fmt.Sprintf("%.2f", n), fmt.Sprintf("%.0f", n), fmt.Sprintf("[memory=%.0f,vcores=%.1f%%]", n*999, n),
				fmt.Sprintf("[memory=%.0fM,vcores=%.0f]", n*77, n/9), "", fmt.Sprintf("%.1fw", n),
			}[random.IntN(6)]
		}
		var text strings.Builder
		var grow func(path string, depth int)
		grow = func(path string, depth int) {
			children := []string{"a", "b", "c"}[:random.IntN(min(depth, 3)+1)]
			fmt.Fprintf(&text, "~%s.queues=%s\n", path, strings.Join(children, ","))
			for _, child := range children {
				for _, key := range []string{"", "accessible-node-labels.x."} {
					fmt.Fprintf(&text, "~%[1]s.%[2]s.%[3]scapacity=%[4]s\n~%[1]s.%[2]s.%[3]smaximum-capacity=%[5]s\n",
						path, child, key, capacity(), strings.TrimSuffix(capacity(), "w"))
				}
				grow(path+"."+child, depth-1)
			}
		}
		grow("root", 4)
		size := []resources.Amounts{nil, {"cpu": "97", "memory": "333G"}, {"memory": "3Pi"}}[seed%3]
		if _, _, err := Import(writeFiles(t, "-- capacity-scheduler.xml --\n"+text.String()), size); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, &text)
		}
	}
}
