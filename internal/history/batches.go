package history

import (
	"slices"
	"strconv"

	"github.com/weft/weft/events"
)

// batch is containers of one application that met the same fate in one entry.
type batch struct {
	fate
	first events.ContainerID
	nodes []events.NodeID // one for each
}

type fate struct {
	app, preemptedBy events.AppID
	cause            events.Cause
	exitCode         int16
}

// batches keeps the order in which each fate first came.
type batches struct {
	list   []batch
	byFate map[fate]int
}

func (b *batches) add(f fate, id events.ContainerID, nodes ...events.NodeID) {
	i, known := b.byFate[f]
	if !known {
		if b.byFate == nil {
			b.byFate = map[fate]int{}
		}
		i = len(b.list)
		b.list, b.byFate[f] = append(b.list, batch{fate: f, first: id}), i
	}
	b.list[i].nodes = append(b.list[i].nodes, nodes...)
}

// tell makes one note of each batch. There may be one for every grant, so it does without fmt.
func (n *narrator) tell(kind string, all *batches, what func(fate) string) {
	const named = 3
	for _, b := range all.list {
		subject := "container " + strconv.FormatUint(uint64(b.first), 10)
		if len(b.nodes) > 1 {
			subject = strconv.Itoa(len(b.nodes)) + " containers"
		}
		slices.Sort(b.nodes)
		nodes := slices.Compact(b.nodes)
		where := n.After.NodeName(nodes[0])
		about := note{Kind: kind, App: b.app, Node: where}
		if len(nodes) > 1 {
			about.Node, about.Nodes = "", nodes
		}
		for _, node := range nodes[1:min(len(nodes), named)] {
			where += ", " + n.After.NodeName(node)
		}
		if len(nodes) > named {
			where += " and " + strconv.Itoa(len(nodes)-named) + " more"
		}
		about.Text = subject + " of application " + strconv.FormatUint(uint64(b.app), 10) + " " + what(b.fate) + " on " + where
		n.add(about)
	}
}
