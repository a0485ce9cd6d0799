package state

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// Check recounts every total from the containers, and reports what disagrees.
// The state may have come from a damaged file, so it takes no reference on trust.
func (s *State) Check() (err error) {
	a := audit{State: s}
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Join(append(a.faults, fmt.Errorf("a record refers to one that is missing or impossible: %v", cause))...)
		}
	}()
	for id, ledger := range s.Ledgers.All() {
		if ledger.Parent >= id {
			return fmt.Errorf("ledger %d is older than the one above it", id)
		}
	}
	a.nodes()
	a.requests()
	a.containers()
	a.ledgers()
	return errors.Join(a.faults...)
}

type audit struct {
	*State
	faults             []error
	onNodes, inRequest int
}

func (a *audit) expect(holds bool, format string, args ...any) {
	if !holds {
		a.faults = append(a.faults, fmt.Errorf(format, args...))
	}
}

// walk visits a list, checking its links and its length.
func (a *audit) walk(list List, link Link, visit func(events.ContainerID, *Container)) {
	var previous events.ContainerID
	length := 0
	for id, c := range a.Walk(list, link) {
		if a.expect(c.Prev[link] == previous, "container %d has a broken link", id); c.Prev[link] != previous {
			return // it may lead in a circle
		}
		visit(id, c)
		previous = id
		length++
	}
	a.expect(list.Tail == previous && list.Len == length, "list %v has %d containers, ending with %d", list, length, previous)
}

func (a *audit) nodes() {
	var recount Table[PartitionID, Partition]
	for id, node := range a.Nodes(0) {
		var used resources.Vector
		var shares devices
		load := a.Load(id)
		a.walk(load.Live, ByNode, func(cid events.ContainerID, c *Container) {
			a.expect(c.Node == id && c.Phase != events.Ended, "container %d is not live on %s", cid, node.Name)
			used.Add(&a.Requests.Get(c.Request).Shape.Size)
			addShares(shares[:], &a.Requests.Get(c.Request).Shape.Size, c.Devices, +1)
			a.onNodes++
		})
		a.expect(used == a.Used(id), "%s counts %v as used; its containers hold %v", node.Name, a.Used(id), used)
		a.expect(node.Active() || node.State == events.NodeIsUnhealthy || load.Live.Len == 0, "%s node %s has containers", node.State, node.Name)
		a.expect(!node.Active() || node.Agent.Unhealthy == "", "node %s is unhealthy and active", node.Name)
		a.expect(node.Shown() != events.NodeIsDraining || load.Live.Len > 0, "node %s is empty and still draining", node.Name)
		a.expect(node.State != events.NodeIsDrained || node.Draining(), "node %s was resumed and is still drained", node.Name)
		a.expect(shares == *clone(a.gpus.Get(id)) && slices.Max(shares[:]) <= wholeDevice, "the containers on %s hold %v of its GPUs", node.Name, shares)
		for _, r := range a.ReservationsOn(id) {
			load.Reserved -= r.Count
		}
		a.expect(load.Reserved == 0, "%s miscounts its reservations", node.Name)
		a.expect(a.NodeNamed(node.Name) == id, "%s is not found by name", node.Name)
		a.expect(a.partitions.Get(node.Partition) != nil, "%s is in no partition", node.Name)
		_, listed := a.members.Get(member{node.Partition, node.Agent.Rack, id})
		a.expect(listed && a.members.Len() == a.NodeCount(), "%s is not listed once in its partition", node.Name)
		a.expect(a.Partition(node.Partition).Label == a.LabelOf(node.Name), "%s is not in the partition of its label", node.Name)
		recount.Edit(node.Partition).add(&node, &used)
	}
	for id, p := range a.Partitions() {
		want := recount.Edit(id)
		a.expect(p.Capacity == want.Capacity && p.Used == want.Used && p.ActiveNodes == want.ActiveNodes,
			"label %q counts %+v; its nodes give %+v", p.Label, p, *want)
	}
}

func (a *audit) requests() {
	listed, notices := 0, 0
	for appID, app := range a.Apps.All() {
		waiting, live, asks := 0, 0, 0
		for _, id := range a.RequestsOf(appID) {
			request := a.Requests.Get(id)
			a.request(id, request, app)
			waiting += request.Want
			live += request.Live.Len
			if !request.IsStage() {
				asks++
			}
			listed++
		}
		a.expect(app.Tasks.Waiting == waiting && app.Tasks.Live == live && app.Asks == asks,
			"application %d counts %+v; its requests want %d and hold %d", appID, app.Tasks, waiting, live)
		a.expect(!app.State.Final() || waiting == 0, "finished application %d still waits", appID)
		notices += int(app.LastNotice - app.Acked)
	}
	a.expect(listed == a.Requests.Len(), "%d of %d requests belong to an application", listed, a.Requests.Len())
	a.expect(notices == a.Notices.Len(), "outboxes count %d of %d notices", notices, a.Notices.Len())
}

func (a *audit) request(id events.RequestID, request *Request, app *App) {
	indexes := map[int32]bool{}
	a.walk(request.Live, ByRequest, func(cid events.ContainerID, c *Container) {
		a.expect(c.Request == id && c.Phase != events.Ended, "container %d is not live in request %d", cid, id)
		a.expect(!indexes[c.Index], "index %d of request %d is live twice", c.Index, id)
		indexes[c.Index] = true
		a.inRequest++
	})
	a.walk(request.Ended, ByRequest, func(cid events.ContainerID, c *Container) {
		a.expect(c.Request == id && c.Phase == events.Ended, "container %d has not ended in request %d", cid, id)
		a.inRequest++
	})
	reserved := 0
	for _, r := range a.ReservationsOf(id) {
		reserved += r.Count
	}
	a.expect(reserved == request.Reserved && reserved <= request.Want, "request %d wants %d and has %d reserved", id, request.Want, reserved)
	if stage := a.Stage(id); stage != nil && !app.State.Final() && request.Gang.Ending == GangIntact {
		tasks := request.Want + request.Resting + request.Live.Len + request.Succeeded + request.Failed
		a.expect(request.Gate == GateOpen && tasks == stage.Count || request.Gate != GateOpen && tasks == request.Succeeded, "request %d accounts for %d of %d tasks", id, tasks, stage.Count)
	}
}

func (a *audit) containers() {
	a.walk(a.Ended, ByNode, func(id events.ContainerID, c *Container) {
		a.expect(c.Phase == events.Ended && c.Cause != events.NoCause, "container %d has no ending", id)
	})
	total := a.Containers.Len()
	a.expect(a.onNodes+a.Ended.Len == total && a.inRequest == total,
		"of %d containers, %d are on nodes, %d ended and %d in requests", total, a.onNodes, a.Ended.Len, a.inRequest)
	for id := range a.Commands.All() {
		c := a.Containers.Get(id)
		a.expect(c != nil && c.Phase != events.Ended, "the command of container %d has outlived it", id)
	}
	for id := range a.Doomed.All() {
		c := a.Containers.Get(id)
		a.expect(c != nil && c.Phase != events.Ended, "container %d is doomed but not live", id)
	}
	for rerun := range a.Reruns.All() {
		request := a.Requests.Get(rerun.Request)
		a.expect(request != nil, "a rerun has outlived request %d", rerun.Request)
	}
}

// ledgers recounts what each application, user and queue holds and runs.
func (a *audit) ledgers() {
	recount, held := New(), 0
	for id, ledger := range a.Ledgers.All() {
		recount.Ledgers.Edit(id).Parent = ledger.Parent
	}
	for id, request := range a.Requests.All() {
		app := a.Apps.Get(request.App)
		name := LedgerName{app.Queue, app.User, request.Shape.Label}
		a.expect(a.FindLedger(name) == request.Ledger, "request %d is not in the ledger of %v", id, name)
		recount.Charge(request, request.Live.Len)
		for at := request.Ledger; at != 0; at = a.Ledgers.Get(at).Parent {
			recount.Ledgers.Edit(at).Reserved.Add(new(times(request.Shape.Size, request.Reserved)))
		}
	}
	for id, ledger := range a.Ledgers.All() {
		want := recount.Ledgers.Get(id)
		a.expect(ledger.Used == want.Used && ledger.Masters == want.Masters && ledger.Reserved == want.Reserved, "%v counts %v; its containers hold %v", ledger.LedgerName, ledger.Used, want.Used)
	}
	for id, app := range a.Apps.All() {
		a.expect(app.Used == recount.Apps.Edit(id).Used, "application %d miscounts what it uses", id)
		a.expect(app.State.Final() == (app.Admission == Departed), "application %d is %s at admission step %d", id, app.State, app.Admission)
		switch app.Admission {
		case Admitted:
			recount.CountRunning(app.Queue, app.User, 1)
		case AwaitingTurn:
			_, listed := a.Held.Get(Held{app.Queue, app.User, app.Priority, id})
			a.expect(listed && a.RunningLimit(app.Queue, app.User) != "", "application %d is held for no reason", id)
			held++
		}
	}
	a.expect(held == a.Held.Len() && slices.Equal(slices.Collect(a.Running.All()), slices.Collect(recount.Running.All())), "running applications are miscounted")
}
