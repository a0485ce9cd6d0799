package main

import (
	"fmt"
	"log"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/apache/yunikorn-core/pkg/entrypoint"
	yunikornlog "github.com/apache/yunikorn-core/pkg/log"
	"github.com/apache/yunikorn-core/pkg/mock"
	"github.com/apache/yunikorn-scheduler-interface/lib/go/si"
)

func init() {
	trials["yunikorn"] = func(l *lab) {
		defer debug.SetGCPercent(debug.SetGCPercent(400)) // it makes much garbage for each grant
		for _, apps := range burstApps {
			// Each grant walks all its application's asks, so a smaller burst shows it at its best.
			l.record(burst(apps), "YuniKorn core, a tenth of the burst", yunikornBurst(l, apps, containerCount/10))
			l.record(burst(apps), "YuniKorn core", yunikornBurst(l, apps, containerCount))
		}
	}
}

const (
	yunikornPatience = 14 * time.Second // a longer burst is rated on what it has granted
	yunikornShimID   = "bench"
	yunikornConfig   = `
partitions:
  - name: default
    preemption: {enabled: false}
    queues:
      - name: root
        submitacl: "*"
        queues: [{name: default}]
`
)

// At WARN it logs a stack for each application as it stops.
var yunikornSettings = map[string]string{"log.level": "ERROR", "event.trackingEnabled": "false"}

// yunikornShim stands where Kubernetes would, and counts what the core accepts and grants.
type yunikornShim struct {
	mock.ResourceManagerCallback
	nodes, apps, grants atomic.Int64
	wanted              int64
	allGranted          chan struct{}
}

func (s *yunikornShim) UpdateNode(response *si.NodeResponse) error {
	s.nodes.Add(int64(len(response.Accepted)))
	return nil
}

func (s *yunikornShim) UpdateApplication(response *si.ApplicationResponse) error {
	s.apps.Add(int64(len(response.Accepted)))
	return nil
}

func (s *yunikornShim) UpdateAllocation(response *si.AllocationResponse) error {
	if len(response.New) > 0 && s.grants.Add(int64(len(response.New))) == s.wanted {
		close(s.allGranted)
	}
	return nil
}

// yunikornBurst returns the grants a second of a new core.
func yunikornBurst(l *lab, apps, containers int) float64 {
	yunikornlog.UpdateLoggingConfig(yunikornSettings)
	services := entrypoint.StartAllServicesWithParams(false, false)
	defer services.StopAll()
	core, shim := services.RMProxy, &yunikornShim{wanted: int64(containers), allGranted: make(chan struct{})}
	must(core.RegisterResourceManager(&si.RegisterResourceManagerRequest{
		RmID: yunikornShimID, PolicyGroup: "queues", Config: yunikornConfig, ExtraConfig: yunikornSettings,
	}, shim))

	check(core.UpdateNode(yunikornNodes()))
	l.until(func() error { return reached(int(shim.nodes.Load()), nodeCount, "nodes") })
	var asks []*si.AllocationRequest
	for i := range apps {
		id := fmt.Sprint("app-", i, "-of-", apps, "-for-", containers) // some of the core's records outlive it
		check(core.UpdateApplication(yunikornApplication(id)))
		asks = append(asks, yunikornAsks(id, containers/apps))
	}
	l.until(func() error { return reached(int(shim.apps.Load()), apps, "applications") })
	runtime.GC()

	began := time.Now()
	for _, ask := range asks {
		check(core.UpdateAllocation(ask))
	}
	select {
	case <-shim.allGranted:
	case <-time.After(yunikornPatience):
		log.Printf("YuniKorn is stopped at %d grants", shim.grants.Load())
	}
	return float64(shim.grants.Load()) / time.Since(began).Seconds()
}

func yunikornNodes() *si.NodeRequest {
	request := &si.NodeRequest{RmID: yunikornShimID}
	for i := range nodeCount {
		request.Nodes = append(request.Nodes, &si.NodeInfo{
			NodeID: fmt.Sprint("node-", i), Action: si.NodeInfo_CREATE, Attributes: map[string]string{},
			SchedulableResource: yunikornResource(coresPerNode, gibPerNode),
		})
	}
	return request
}

func yunikornApplication(id string) *si.ApplicationRequest {
	return &si.ApplicationRequest{RmID: yunikornShimID, New: []*si.AddApplicationRequest{{
		ApplicationID: id, QueueName: "root.default",
		Ugi: &si.UserGroupInformation{User: "bench", Groups: []string{"bench"}},
	}}}
}

func yunikornAsks(app string, count int) *si.AllocationRequest {
	request := &si.AllocationRequest{RmID: yunikornShimID}
	for i := range count {
		request.Allocations = append(request.Allocations, &si.Allocation{
			AllocationKey: fmt.Sprint(app, "-", i), ApplicationID: app, ResourcePerAlloc: yunikornResource(1, 1),
		})
	}
	return request
}

func yunikornResource(cores, gib int64) *si.Resource {
	return &si.Resource{Resources: map[string]*si.Quantity{"vcore": {Value: cores * 1000}, "memory": {Value: gib << 30}}}
}
