package chaos

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/client"
	"github.com/weft/weft/events"
)

// hasty is the timeout of clients that give up on a call, and so never learn what became of it.
const hasty = 300 * time.Millisecond

var tiny = client.Amounts{"cpu": "1m", "memory": "1Mi"}

// workload is the cluster's users. Each has a connection of its own.
type workload struct {
	*cluster
	stopping atomic.Bool
	users    sync.WaitGroup
	history  history

	mu   sync.Mutex
	jobs []*job
}

// job is what a client asked for, and what it was told.
type job struct {
	name, queue string
	stage       client.Stage // a master's has only the request
	app         client.AppID
	killed      bool

	master      bool
	grants      []client.Grant
	completions []client.Completion
}

// startWorkload has each user pause for up to the given time between one thing and the next.
func startWorkload(c *cluster, d dice, pause time.Duration) *workload {
	w := &workload{cluster: c, history: history{began: time.Now()}}
	for _, timeout := range []time.Duration{patience, patience, hasty} {
		weft, own := c.connect(timeout), d.fork()
		w.repeat(own, pause, func() { w.runJob(weft, own) })
	}
	for i, timeout := range []time.Duration{patience, patience, hasty, hasty} {
		r := &racer{weft: c.connect(timeout), dice: d.fork(), number: i, history: &w.history}
		w.repeat(r.dice, pause/2, func() { r.step(c.ctx) })
	}
	weft, own := c.connect(patience), d.fork()
	w.repeat(own, pause, func() { w.runMaster(weft, own) })
	c.atEnd(w.users.Wait) // they have stopped, or a failure has ended their context
	return w
}

func (w *workload) spawn(work func()) { w.users.Go(func() { w.guard(work) }) }

func (w *workload) repeat(d dice, pause time.Duration, step func()) {
	w.spawn(func() {
		for !w.stopping.Load() {
			step()
			w.sleep(d.upTo(pause))
		}
	})
}

func (w *workload) stop() {
	w.stopping.Store(true)
	w.users.Wait()
	check(w.ctx.Err())
}

// record gives a job a name that no other has.
func (w *workload) record(j *job) *job {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs, j.name = append(w.jobs, j), fmt.Sprint("job-", len(w.jobs))
	return j
}

// runJob makes jobs that are large enough to compete, so that a broken limit would show.
func (w *workload) runJob(weft *client.Client, d dice) {
	j := &job{stage: client.Stage{Request: client.Request{Count: 1 + d.IntN(5), Resources: cpu(1000)}, Backoff: new(10 * time.Millisecond)}}
	s, script := &j.stage, fmt.Sprintf("echo output; sleep 0.%02d", 2+d.IntN(15))
	pick(d,
		func() {},
		func() {
			s.Retries, script = d.IntN(3), fmt.Sprintf("%s; code=$((WEFT_INDEX %% 2 * %d))", script, 1+d.IntN(99))
		},
		func() { s.Gang, s.Count = true, 2+d.IntN(2) },
		func() { s.Gang, s.Count, s.Retries, script = true, 2, 1, script+"; code=$WEFT_INDEX" },
		func() { s.Label = fastLabel },
		func() { s.Require = events.Places(pick(d, "/r1", "/r2", "n2")) },
		func() { s.Avoid = []string{pick(d, "n1", "/r2")} },
		func() { s.Spread, s.Resources = events.OnePerNode, tiny },
		func() { s.MaxLive, s.Resources = 2, tiny },
		func() { j.queue, s.Resources = limitedQueue, cpu(500) },
		func() { j.killed, script = true, "sleep 1000" },
	)()
	s.Command = w.markers.Command(script)
	w.submit(weft, w.record(j))
	if j.killed {
		w.sleep(d.upTo(200 * time.Millisecond))
		w.insist(func() error { return weft.Kill(w.ctx, j.app) })
	}
	w.awaitEnd(weft, j)
}

func (w *workload) runInBackground(stage client.Stage) {
	j := w.record(&job{stage: stage})
	w.submit(w.admin, j)
	w.spawn(func() { w.awaitEnd(w.admin, j) })
}

// submit relies on the client's own retries, or if it is hasty on a key.
func (w *workload) submit(weft *client.Client, j *job) {
	spec := client.Job{Name: j.name, Queue: j.queue, Stages: []client.Stage{j.stage}}
	if weft.Timeout != hasty {
		j.app = must(weft.Submit(w.ctx, spec))
		return
	}
	spec.Key = j.name
	w.insist(func() (err error) {
		j.app, err = weft.Submit(w.ctx, spec)
		return err
	})
}

func (w *workload) awaitEnd(weft *client.Client, j *job) {
	w.eventually(fmt.Sprintf("application %d to end", j.app), func(ctx context.Context) error {
		_, err := weft.Wait(ctx, j.app)
		return onlyUnavailable(err)
	})
}

// insist repeats a call for as long as the cluster is unavailable.
func (w *workload) insist(call func() error) {
	w.eventually("an answer", func(context.Context) error { return onlyUnavailable(call()) })
}

// onlyUnavailable stops at any refusal that no fault explains.
func onlyUnavailable(err error) error {
	if !errors.Is(err, events.Unavailable) && !errors.Is(err, context.DeadlineExceeded) {
		check(err)
	}
	return err
}
