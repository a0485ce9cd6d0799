package sim_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/sim"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

// workload does random things to a cluster, valid and not, all from one seed.
type workload struct {
	*rand.Rand
	*sim.Cluster
	t     *testing.T
	nodes int
	boots uint64
}

// forSeeds runs a property over workloads on clusters of many sizes. Some span
// several words of the index's bitmaps.
func forSeeds(t *testing.T, seeds int, property func(*testing.T, *workload)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &workload{Rand: rand.New(rand.NewPCG(seed, 0)), Cluster: sim.New(state.New()), t: t}
			w.nodes = oneOf(w, 2, 5, 12, 150)
			property(t, w)
		})
	}
}

func oneOf[T any](w *workload, choices ...T) T { return choices[w.IntN(len(choices))] }

var admin = events.Identity{Role: events.RoleAdmin, Name: "root"}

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

func (w *workload) call(from events.Identity, body events.Body) {
	if err := w.Call(from, body, nil); errors.Is(err, events.Internal) {
		w.t.Fatalf("%T: %v", body, err)
	}
}

func nodeNamed(i int) events.Identity {
	return events.Identity{Role: events.RoleNode, Name: fmt.Sprint("h", i/2, []string{"", ":b"}[i%2])}
}

func (w *workload) node() events.Identity { return nodeNamed(w.IntN(w.nodes)) }

func (w *workload) user() events.Identity {
	return events.Identity{Role: events.RoleUser, Name: oneOf(w, "ann", "bob", "cy")}
}

// app favours recent applications, which are likelier to be live.
func (w *workload) app() events.AppID {
	last := int(w.View().LastApp)
	return events.AppID(max(last-w.IntN(8), 1))
}

func (w *workload) register(node events.Identity) {
	w.boots++
	w.call(node, &events.Register{Instance: 1, Boot: w.boots, Rack: w.rack(), Resources: resources.Amounts{
		"cpu": fmt.Sprint(2 + w.IntN(15)), "memory": fmt.Sprint(1+w.IntN(32), "Gi"), "gpu": fmt.Sprint(oneOf(w, 0, 0, 2, 4)),
		"lic": oneOf(w, "0", "3"),
	}, Attributes: map[string]string{events.GPUModel: oneOf(w, "a", "b", "c")}, Unhealthy: oneOf(w, "", "", "", "", "", "ill")})
}

func (w *workload) request() events.Request {
	request := events.Request{Count: 1 + w.IntN(oneOf(w, 2, 10, w.nodes*2)), Priority: w.IntN(3), Resources: resources.Amounts{
		"cpu":    oneOf(w, "1", "2", "8", fmt.Sprint(100+w.IntN(6000), "m")),
		"memory": oneOf(w, "1Gi", "4Gi", fmt.Sprint(1+w.IntN(12000), "Mi")),
	}}
	if w.IntN(4) == 0 {
		request.Resources[oneOf(w, "gpu", "gpu", "lic", "unknown")] = oneOf(w, "1", "2", "0.5", "0.3")
	}
	request.Gang, request.TimeLimit = w.IntN(6) == 0, oneOf(w, 0, 0, 2*time.Second, time.Hour)
	if request.Gang {
		request.Count = 1 + w.IntN(5)
	} else {
		request.MaxLive = oneOf(w, 0, 0, 0, 2)
	}
	request.Profile = oneOf(w, "", "", "", "", "small", "minimum")
	if w.IntN(3) == 0 {
		request.Where = w.where()
	}
	return request
}

func (w *workload) rack() string { return fmt.Sprint("/r", w.IntN(3)) }

func (w *workload) label() string { return oneOf(w, "", "", "x", "s") }

// names returns nothing most of the time, or else a few nodes and racks.
func (w *workload) names() (names []string) {
	for range oneOf(w, 0, 0, 0, 0, 1, 3) {
		names = append(names, oneOf(w, w.node().Name, w.node().Name, w.rack()))
	}
	return names
}

func (w *workload) places() []events.Place {
	places, count := events.Places(w.names()...), oneOf(w, 0, 0, 1, 2)
	for i := range places {
		places[i].Count = count * min(w.IntN(5), 1)
	}
	return places
}

func (w *workload) where() events.Where {
	return events.Where{
		Label: w.label(), Require: w.places(), Prefer: oneOf(w, w.places(), append(w.places(), events.Place{Name: w.node().Name})), Avoid: w.names(),
		Match:  oneOf(w, nil, nil, nil, []events.Match{{Key: events.GPUModel, OneOf: []string{"a", oneOf(w, "b", "z")}}}),
		Spread: oneOf(w, "", "", "", "", events.OnePerNode, events.OnePerRack),
		Delay:  oneOf(w, nil, nil, new(time.Duration(0)), new(time.Minute)),
	}
}

func (w *workload) relabel() {
	w.call(admin, oneOf[events.Body](w,
		&events.SetLabels{ByNode: map[string]string{w.node().Name: w.label(), w.node().Name: w.label()}},
		&events.SetLabels{ByNode: map[string]string{w.node().Name: w.label()}},
		&events.SetAttributes{Node: w.node().Name, Attributes: map[string]string{events.GPUModel: oneOf(w, "", "a", "z")}},
		&events.RemoveLabels{Labels: []string{oneOf(w, "x", "s", "none", "none")}},
	))
}

func (w *workload) queue(under ...string) events.QueueConfig {
	q := events.QueueConfig{
		Share: events.Share{
			Weight:    oneOf(w, "", "3", "0.5"),
			Guarantee: oneOf(w, nil, nil, resources.Amounts{"cpu": fmt.Sprint(w.nodes * (1 + len(under)))}, resources.Amounts{"gpu": fmt.Sprint(2 + 2*len(under))}),
			Max:       oneOf(w, nil, nil, nil, resources.Amounts{"cpu": fmt.Sprint(4 * w.nodes)}),
		},
		Labels: oneOf(w, nil, nil, nil, events.Map[events.Share]{"s": {Max: resources.Amounts{"memory": "16Gi"}}}),
		Order:  oneOf(w, "", "", events.FIFOOrder), PreemptForShare: w.IntN(3) == 0, Queues: events.Map[events.QueueConfig]{},
		MaxRunning: oneOf(w, 0, 0, 0, 3), UserMaxRunning: oneOf(w, 0, 0, 0, 2), MasterPercent: oneOf(w, 0, 10),
		UserMax: oneOf(w, nil, nil, nil, resources.Amounts{"cpu": "12"}),
	}
	for _, name := range under {
		q.Queues[name] = w.queue()
	}
	return q
}

func (w *workload) leaf() string { return oneOf(w, "default", "a.x", "a.y", "b") }

func (w *workload) move() {
	w.call(admin, &events.Move{App: w.app(), Queue: oneOf(w, "", w.leaf()), Priority: oneOf(w, nil, new(w.IntN(3)))})
}

func (w *workload) rerun() { w.call(admin, &events.Rerun{App: w.app()}) }

func (w *workload) markGPU() {
	w.call(admin, &events.MarkDevices{Node: w.node().Name, Devices: []int{w.IntN(2)}, Faulty: w.IntN(2) == 0})
}

func (w *workload) drainOrResume() {
	if name := w.node().Name; w.IntN(3) == 0 {
		w.call(admin, &events.Drain{Node: name, Deadline: oneOf(w, nil, new(time.Duration(0)), new(time.Second))})
	} else {
		w.call(admin, &events.Resume{Node: name})
	}
}

func (w *workload) configure() {
	w.call(admin, &events.Configure{Config: events.Config{
		Resources: oneOf(w, nil, events.Map[resources.Definition]{"lic": {}}, events.Map[resources.Definition]{
			"lic": {Max: "1"}, "memory": {Step: "256Mi", Max: "8Gi"},
		}),
		OverMaximum: oneOf(w, "", events.CapOverMaximum),
		Profiles:    events.Map[resources.Amounts]{"small": {"cpu": "0.5"}, "large": {"cpu": "8"}},
		Labels:      events.Map[events.LabelConfig]{"x": {}, "s": {Shared: w.IntN(4) > 0}},
		Locality:    events.Locality{Delay: oneOf(w, nil, new(time.Second))},
		Preemption:  events.Preemption{Grace: oneOf(w, nil, new(time.Second))},
		Reservation: events.Reservation{After: oneOf(w, nil, new(time.Duration(0)))},
		Queues:      events.Map[events.QueueConfig]{"default": w.queue(), "a": w.queue("x", "y"), "b": w.queue()},
		Timeouts:    events.Timeouts{Node: 200 * time.Millisecond},
	}})
	w.relabel()
}

func (w *workload) stage() events.Stage {
	request, startWithin := w.request(), time.Duration(0)
	if request.Gang {
		startWithin = oneOf(w, 0, 3*time.Second)
	}
	return events.Stage{Request: request, StartWithin: startWithin, Backoff: oneOf(w, nil, new(time.Duration(0))), Retries: w.IntN(3), Command: events.Command{Argv: []string{"x"}, Env: map[string]string{"A": "1", "B": "2"}}}
}

func (w *workload) submit() {
	job := events.Job{Queue: w.leaf(), Priority: oneOf(w, 0, 0, 1), After: oneOf(w, nil, nil, nil, nil, []events.AppID{w.app()}), Avoid: w.names(), Key: oneOf(w, "", "", "", "k"), Kind: oneOf(w, events.PlainJob, events.PlainJob, events.Managed, events.Unmanaged)}
	switch job.Kind {
	case events.PlainJob:
		for i := range 1 + w.IntN(3) {
			job.Stages = append(job.Stages, w.stage())
			job.Stages[i].Name = fmt.Sprint("s", i)
			if i > 0 && w.IntN(2) == 0 {
				job.Stages[i].After = []string{fmt.Sprint("s", w.IntN(i))}
			}
		}
	case events.Managed:
		job.Stages = []events.Stage{w.stage()}
		job.Stages[0].Count, job.Stages[0].Gang, job.Stages[0].StartWithin = 1, false, 0
	}
	w.call(w.user(), &events.Submit{Job: job})
}

func (w *workload) kill() { w.call(admin, &events.Kill{App: w.app()}) }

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
