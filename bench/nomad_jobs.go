package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/weft/weft/e2e/rig"
)

const nomadTaskMHz = 1000

// nomadObject is part of a request, in JSON or MessagePack.
type nomadObject = map[string]any

// call uses the HTTP API.
func (s nomadServer) call(ctx context.Context, method, path string, body, reply any) error {
	url := "http://" + s.httpAddress() + "/v1/" + path
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, method, url, bytes.NewReader(must(json.Marshal(body))))))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", url, response.Status, text)
	}
	return json.Unmarshal(text, reply)
}

// submit registers a batch job, the kind that Nomad places fastest, and returns its Raft index.
func (s nomadServer) submit(ctx context.Context, id string, count int) (uint64, error) {
	task := nomadObject{
		"Name": "task", "Driver": "raw_exec", "Config": nomadObject{"command": "/bin/true"},
		"Resources": nomadObject{"CPU": nomadTaskMHz, "MemoryMB": 1024},
	}
	group := nomadObject{"Name": "group", "Count": count, "Tasks": []any{task}}
	var reply struct{ EvalCreateIndex uint64 }
	err := s.call(ctx, "PUT", "jobs", nomadObject{"Job": nomadObject{"ID": id, "Type": "batch", "TaskGroups": []any{group}}}, &reply)
	return reply.EvalCreateIndex, err
}

// place submits a job of one task, and waits for its allocation with a blocking query.
func (s nomadServer) place(ctx context.Context, id string) error {
	index, err := s.submit(ctx, id, 1)
	if err != nil {
		return err
	}
	return rig.Until(ctx, func() error {
		var allocations []any
		if err := s.call(ctx, "GET", fmt.Sprintf("job/%s/allocations?index=%d", id, index), nil, &allocations); err != nil {
			return err
		}
		return reached(len(allocations), 1, "allocations")
	})
}

// awaitLive waits for allocations in this server's own state. They stay "starting", since no node runs them.
func (s nomadServer) awaitLive(l *lab, count int) {
	l.until(func() error {
		var jobs []struct {
			JobSummary struct {
				Summary map[string]struct{ Starting int }
			}
		}
		if err := s.call(l.ctx, "GET", "jobs?stale", nil, &jobs); err != nil {
			return err
		}
		live := 0
		for _, job := range jobs {
			live += job.JobSummary.Summary["group"].Starting
		}
		return reached(live, count, "allocations")
	})
}
