package packing

const (
	// par is the pressure on a model that would run out just as the cluster does.
	par         = 1 << 8
	maxPressure = 2 * par
)

// market prices GPU models by demand over supply. Models are numbered in the
// order in which they were first seen.
type market struct {
	numbers map[string]int
	supply  []int64 // free GPU
	prices  []int64
}

func (m *market) number(model string) int {
	number, known := m.numbers[model]
	if !known {
		if m.numbers == nil {
			m.numbers = map[string]int{}
		}
		number = len(m.supply)
		m.numbers[model] = number
		m.supply, m.prices = append(m.supply, 0), append(m.prices, 0)
	}
	return number
}

// quote returns what the GPU costs on each model, until the next call.
//
// Each set of models presses on its members with its share of all demand over
// their share of all supply. The price is the square of the pressure, so that
// mild demand hardly disturbs packing, and at par it doubles the GPU's cost.
func (m *market) quote(d *Demand, gpu int64) []int64 {
	pressure := m.prices
	clear(pressure)
	var total int64
	for _, free := range m.supply {
		total += free
	}
	for _, set := range d.ModelSets {
		members, supply := make([]int, 0, maxSetSize), int64(1)
		for _, model := range set.Models {
			if number, known := m.numbers[model]; known {
				members, supply = append(members, number), supply+m.supply[number]
			}
		}
		share := set.GPU * unit / d.GPU
		for _, number := range members {
			pressure[number] += share * total / (supply * (unit / par))
		}
	}
	for number, p := range pressure {
		p = min(p, maxPressure)
		m.prices[number] = gpu * p * p * unit / (par * par)
	}
	return m.prices
}
