package trace

import (
	"math/rand/v2"
	"slices"
)

// Arrivals shuffles the tasks, then appends random copies until one more would
// take GPU demand past load times the capacity. A list that is already past it
// loses random tasks, and one that asks for no GPU is only shuffled. A copy has
// the name of its original.
func Arrivals(tasks []Task, capacityMilli int64, load float64, seed uint64) []Task {
	random := rand.New(rand.NewPCG(seed, 0))
	arrivals := slices.Clone(tasks)
	random.Shuffle(len(arrivals), func(i, j int) { arrivals[i], arrivals[j] = arrivals[j], arrivals[i] })
	if !slices.ContainsFunc(tasks, func(t Task) bool { return t.GPUMilli > 0 }) {
		return arrivals
	}
	limit, demand := load*float64(capacityMilli), 0.0
	for i := 0; ; i++ {
		if i == len(arrivals) {
			arrivals = append(arrivals, tasks[random.IntN(len(tasks))])
		}
		demand += float64(arrivals[i].GPUMilli)
		if within := demand <= limit; !within { // true of a NaN load too
			return arrivals[:i]
		}
	}
}
