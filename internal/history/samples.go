package history

import (
	"context"
	"math"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/report"
)

const sampleEvery events.WallTime = 1000

// sealedSamples is how many a finished segment keeps, since all of them stay in memory.
const sealedSamples = 360

// Samples returns the load between two times, at no more than most moments. Each
// holds until the next, and the first is what held at from. Zero is no bound.
func (a *Archive) Samples(from, until events.WallTime, most int) []events.Sample {
	kept, _ := a.kept(context.Background(), false) // only a context can fail it
	if until == 0 {
		until = math.MaxInt64
	}
	var samples []events.Sample
	add := func(s events.Sample) {
		s.Time = max(s.Time, from)
		switch n := len(samples); {
		case s.Time > until:
		case n > 0 && s.Time <= samples[n-1].Time:
			s.Time = samples[n-1].Time
			samples[n-1] = s
		default:
			samples = append(samples, s)
		}
	}
	for i := range kept.segments {
		if i+1 < len(kept.segments) && kept.segments[i+1].Until <= from && len(kept.segments[i+1].Samples) > 0 {
			continue
		}
		for _, s := range kept.segments[i].Samples {
			add(s)
		}
	}
	if kept.latest != nil && kept.latest.Stamp.Wall <= until {
		add(report.Sample(kept.latest))
	}
	return thin(samples, most)
}

// thin keeps the first sample, and the last in each of equal stretches of time.
func thin(samples []events.Sample, most int) []events.Sample {
	switch {
	case most <= 0 || len(samples) <= most:
		return samples
	case most == 1:
		return samples[len(samples)-1:]
	}
	first, rest := samples[0], samples[1:]
	width := max(rest[len(rest)-1].Time-first.Time, 0)/events.WallTime(most-1) + 1
	thinned := []events.Sample{first}
	for i, s := range rest {
		if i == len(rest)-1 || (s.Time-first.Time)/width != (rest[i+1].Time-first.Time)/width && len(thinned) < most-1 {
			thinned = append(thinned, s)
		}
	}
	return thinned
}
