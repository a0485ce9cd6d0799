package fsm_test

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

// printEffects prints each node, container and application whose description changed.
func (s *step) printEffects(before, after *state.State) {
	printChanged(s, before, after, events.NodeID(after.NodeCount()), describeNode)
	printChanged(s, before, after, state.PartitionID(max(before.LabelCount(), after.LabelCount())+2), describeLabel)
	printChanged(s, before, after, after.LastContainer, describeContainer)
	printChanged(s, before, after, after.LastApp, describeApp)
}

func printChanged[ID ~uint32 | ~uint64](s *step, before, after *state.State, last ID, describe func(*state.State, ID) string) {
	for id := ID(1); id <= last; id++ {
		if now := describe(after, id); now != describe(before, id) {
			s.printf("%s", cmp.Or(now, "gone: "+describe(before, id)))
		}
	}
}

func describeNode(view *state.State, id events.NodeID) string {
	if !view.HasNode(id) {
		return ""
	}
	node := view.Node(id)
	text := fmt.Sprintf("node %s: %s with %v", node.Name, node.Shown(), view.Config.Catalog.Name(node.Capacity()))
	if label := view.Partition(node.Partition).Label; label != "" {
		text += ", label " + label
	}
	if node.Attributes != nil {
		text += fmt.Sprint(", ", node.Attributes.Map())
	}
	for _, held := range view.ReservationsOn(id) {
		text += fmt.Sprintf(", keeps room for %d of app %d", held.Count, view.Requests.Get(held.Request).App)
	}
	if node.Holds != 0 {
		text += ", given no new work"
	}
	return text
}

func describeContainer(view *state.State, id events.ContainerID) string {
	c := view.Containers.Get(id)
	if c == nil {
		return ""
	}
	request := view.Requests.Get(c.Request)
	owner := fmt.Sprint("ask ", request.Ask)
	if stage := view.Stage(c.Request); stage != nil {
		owner = strings.TrimSpace(fmt.Sprint(stage.Name, " task ", c.Index))
	}
	text := fmt.Sprintf("container %d (app %d, %s): ", id, request.App, owner)
	if c.PreemptedBy != 0 {
		text += fmt.Sprintf("for app %d, ", c.PreemptedBy)
	}
	switch {
	case c.Stopping():
		return text + "stopping, " + c.Cause.String()
	case c.Phase == events.Ended && c.ExitCode != events.NoExitCode:
		return text + fmt.Sprintf("ended, %v, exit %d", c.Cause, c.ExitCode)
	case c.Phase == events.Ended:
		return text + "ended, " + c.Cause.String()
	case c.Phase == events.Granted && c.Launched && !request.IsStage():
		return text + "starting"
	case c.Phase == events.Granted:
		text += fmt.Sprintf("granted %v on %s", view.Config.Catalog.Name(request.Shape.Size), view.NodeName(c.Node))
		if c.Devices != 0 {
			text += fmt.Sprint(", GPUs ", events.DeviceList(c.Devices))
		}
		return text
	}
	return text + "running"
}

func describeApp(view *state.State, id events.AppID) string {
	app := view.Apps.Get(id)
	if app == nil {
		return ""
	}
	text := fmt.Sprintf("app %d: %s", id, app.State)
	if app.Queue != events.DefaultQueue {
		text += " in " + app.Queue
	}
	if app.Attempt > 1 {
		text += fmt.Sprint(", attempt ", app.Attempt)
	}
	if app.Tasks.Waiting > 0 {
		text += fmt.Sprintf(", %d waiting", app.Tasks.Waiting)
	}
	if app.Message != "" {
		text += ", " + app.Message
	}
	return text
}

func (s *step) printAssignment(a *events.Assignment) {
	s.printf("active=%v starting=%v running=%v stopping=%v horizon=%d", a.Active, a.Starting, a.Running, a.Stopping, a.Horizon)
}

func describeLabel(view *state.State, id state.PartitionID) string {
	for found, p := range view.Partitions() {
		if name := view.Config.Catalog.Name; found == id {
			return fmt.Sprintf("label %.20s: %d active with %v, using %v", p.Label, p.ActiveNodes, name(p.Capacity), name(p.Used))
		}
	}
	return ""
}

func (s *step) printWaits(waits []events.Wait) {
	for _, wait := range waits {
		s.printf("%d waiting for %v", wait.Count, wait.Resources)
		for _, blocker := range wait.Blockers {
			s.printf("  %s removes %d: %s", blocker.Rule, blocker.Removed, blocker.Detail)
		}
		for _, note := range wait.Notes {
			s.printf("  note: %s", note)
		}
		for _, fix := range wait.Fixes {
			s.printf("  fix: %s", fix.Detail)
		}
	}
}
