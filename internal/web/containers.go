package web

import (
	"github.com/weft/weft/events"
)

func (v *visit) appContainers(in *struct {
	OneApp
	When
	Paging
}) (List[events.ContainerInfo], error) {
	query := &events.ListContainers{App: in.ID, All: true, After: in.After}
	var err error
	list := gather(in.Limit, func(yield func(uint64, events.ContainerInfo) bool) {
		for more := true; more; {
			var page events.Page[events.ContainerInfo]
			err = v.Ask(v.ctx, v.caller, wall(in.At), query, &page)
			query.After, more = page.Next, page.Next != 0
			for _, container := range page.Items {
				if !yield(uint64(container.ID), container) {
					return
				}
			}
		}
	})
	return list, err
}

func (v *visit) containers(in *struct {
	When
	Paging
	Node string `query:"node"`
}) (List[events.ContainerInfo], error) {
	view, now, err := v.ViewAt(v.ctx, wall(in.At))
	if err != nil {
		return List[events.ContainerInfo]{}, err
	}
	query := &events.ListContainers{Node: in.Node, After: in.After}
	list := gather(in.Limit, func(yield func(uint64, events.ContainerInfo) bool) {
		err = eachAnswer(view, now, v.caller, query, &query.After, func(c events.ContainerInfo) bool { return yield(uint64(c.ID), c) })
	})
	return list, err
}

// Output is part of what a container wrote.
type Output struct {
	Stdout     []byte `json:"stdout"`
	Stderr     []byte `json:"stderr"`
	StdoutNext int64  `json:"stdout_next"`
	StderrNext int64  `json:"stderr_next"`
	Dropped    int64  `json:"dropped" doc:"Bytes before these that the node did not keep."`
	More       bool   `json:"more" doc:"More has been written already."`
	Complete   bool   `json:"complete" doc:"Nothing more will ever be."`
}

func (v *visit) output(in *struct {
	ID     events.ContainerID `path:"id"`
	Stdout int64              `query:"stdout" minimum:"0" doc:"The offset to read from."`
	Stderr int64              `query:"stderr" minimum:"0"`
	Wait   bool               `query:"wait" doc:"Wait a little for some to appear."`
}) (Output, error) {
	query := &events.ReadOutput{Container: in.ID, Stdout: in.Stdout, Stderr: in.Stderr}
	if in.Wait {
		query.Hold = events.MaxHold
	}
	var part events.Output
	err := v.Ask(v.ctx, v.caller, 0, query, &part)
	return Output{
		Stdout: append([]byte{}, part.Stdout...), StdoutNext: in.Stdout + part.StdoutDropped + int64(len(part.Stdout)),
		Stderr: append([]byte{}, part.Stderr...), StderrNext: in.Stderr + part.StderrDropped + int64(len(part.Stderr)),
		Dropped: part.StdoutDropped + part.StderrDropped, More: part.More, Complete: part.Complete,
	}, err
}
