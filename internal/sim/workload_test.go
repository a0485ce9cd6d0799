package sim_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/state"
)

// workload does random things to a cluster, valid and not, all from one seed.
type workload struct {
	generator
	*sim.Cluster
	t     *testing.T
	boots uint64
}

// forSeeds runs a property over workloads on clusters of many sizes. Some span
// several words of the index's bitmaps.
func forSeeds(t *testing.T, seeds int, property func(*testing.T, *workload)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &workload{Cluster: sim.New(state.New()), t: t}
			w.generator = generator{Rand: rand.New(rand.NewPCG(seed, 0)), timeouts: events.Timeouts{Node: 200 * time.Millisecond}, view: w.View, call: w.callAtOnce}
			w.nodes = oneOf(w, 2, 5, 12, 150)
			property(t, w)
		})
	}
}

func (w *workload) run(steps int) {
	for w.View().Config.Queue("a") == nil {
		w.configure()
	}
	for i := range w.nodes * 3 / 4 {
		w.register(nodeNamed(i))
	}
	actions := []func(){
		w.submit, w.submit, w.submit, w.report, w.report, w.report, w.report, w.update, w.update, w.update,
		w.kill, w.finish, w.silence, w.FailOver, w.relabel, w.configure, w.move, w.rerun, w.markGPU, w.drainOrResume,
		func() { w.register(w.node()) },
		func() { w.Advance(time.Second) },
		func() {
			w.Advance(oneOf(w, time.Second, time.Second, 4*time.Second, 11*time.Second, 4*time.Minute, 2*time.Hour))
		},
	}
	// A small cluster can spend all its steps with nothing fit to run.
	for step := 0; step < steps || w.View().LastContainer == 0 && step < 10*steps; step++ {
		oneOf(w, actions...)()
	}
}

func (w *workload) callAtOnce(from events.Identity, body events.Body) {
	if err := w.Call(from, body, nil); errors.Is(err, events.Internal) {
		w.t.Fatalf("%T: %v", body, err)
	}
}

func (w *workload) register(node events.Identity) {
	w.boots++
	registration := w.registration()
	registration.Boot = w.boots
	w.call(node, &registration)
}

func (w *workload) master(id events.AppID) events.Identity {
	if app := w.View().Apps.Get(id); app != nil && app.Job.Kind == events.Managed {
		return events.MasterIdentity(id, app.Attempt)
	}
	return admin
}

func (w *workload) finish() {
	id := w.app()
	w.call(w.master(id), &events.Finish{App: id, Failed: w.IntN(2) == 0})
}

func (w *workload) update() {
	view, update := w.View(), &events.Update{App: w.app(), Avoid: w.names(), Allow: w.names()}
	if app := view.Apps.Get(update.App); app != nil {
		update.Ack = w.Uint64N(app.LastNotice + 1)
	}
	for id := range int64(w.IntN(3)) {
		update.Asks = append(update.Asks, events.Ask{ID: id, Request: w.request()})
		update.Asks[id].Count *= w.IntN(2)
	}
	for _, request := range view.RequestsOf(update.App) {
		if r := view.Requests.Get(request); !r.IsStage() {
			for id := range view.Walk(r.Live, state.ByRequest) {
				switch w.IntN(4) {
				case 0:
					update.Release = append(update.Release, id)
				case 1:
					update.Start = append(update.Start, events.Start{Containers: []events.ContainerID{id}, Command: w.stage().Command})
				}
			}
		}
	}
	w.call(w.master(update.App), update)
}

func (w *workload) report() {
	for range 1 + w.nodes/8 {
		node := w.node()
		id := w.View().NodeNamed(node.Name)
		if id == 0 {
			continue
		}
		report := &events.Report{Instance: 1}
		for container := range w.View().Walk(w.View().Load(id).Live, state.ByNode) {
			if w.IntN(3) == 0 {
				report.Started = append(report.Started, container)
				continue
			}
			cause := oneOf(w, events.CauseExited, events.CauseExited, events.CauseExited, events.CauseOutOfMemory, events.CauseExited, events.CauseExited, events.CauseLaunchFailed, events.CauseInterrupted)
			report.Exits = append(report.Exits, events.Exit{Container: container, Cause: cause, Code: oneOf(w, 0, 0, 1)})
		}
		w.call(node, report)
	}
}

// silence has one node miss its heartbeats, for a while or until it is lost.
func (w *workload) silence() {
	silent := w.node()
	w.Listen(oneOf(w, 200*time.Millisecond, 350*time.Millisecond), func() {
		for i := range w.nodes {
			if node := nodeNamed(i); node != silent {
				w.call(node, &events.Heartbeat{Instance: 1})
			}
		}
	})
}
