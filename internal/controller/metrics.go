package controller

import (
	"cmp"
	"encoding/json"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/report"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/state"
)

func newCommitTimes() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "weft_commit_seconds", Help: "How long this controller, as leader, took to commit an entry.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 4, 9),
	})
}

// metricsHandler serves this controller's metrics, or with ?node= relays an agent's.
func (c *controller) metricsHandler() func(request) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{c}, c.commitTimes, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	own := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	return func(r request) error {
		if !r.URL.Query().Has("node") {
			own.ServeHTTP(r.response, r.Request)
			return nil
		}
		var reply events.Reply
		var text []byte
		err := events.DecodeResult(c.askNode(r.Context(), c.replica.View(), r.URL.Query().Get("node"), &events.GetMetrics{}), &reply)
		if err = cmp.Or(err, reply.Into(&text)); err == nil {
			r.response.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
			_, err = r.response.Write(text)
		}
		return err
	}
}

// collector reads a view at each scrape, so that committing costs nothing more.
type collector struct{ *controller }

// Describe lists nothing, since only a leader has the cluster's metrics.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	to, view, leads := sink(out), c.replica.View(), c.replica.Leads()
	to.gauge("weft_leader", "Whether this controller leads.", map[bool]float64{true: 1}[leads], nil)
	to.gauge("weft_raft_term", "Raft's term, which each election raises.", float64(c.replica.Term()), nil)
	to.gauge("weft_disk_fault", "Whether this controller is waiting for a hung or full disk.", map[bool]float64{true: 1}[c.replica.DiskFault() != nil], nil)
	to.gauge("weft_applied_index", "The last entry that this controller has applied.", float64(view.Index), nil)
	to.gauge("weft_controllers", "Controllers in the cluster.", float64(len(c.replica.Voters())), nil)
	to.gauge("weft_controllers_heard", "Controllers that this one hears, itself included.", float64(len(c.heardVoters())), nil)
	to.gauge("weft_certificate_expiry_seconds", "When this controller's certificate expires, in Unix time.", float64(c.conn.Validity().Expires.Time().Unix()), nil)
	if leads {
		c.reads.working <- struct{}{}
		defer func() { <-c.reads.working }()
		to.cluster(view)
	}
}

type sink chan<- prometheus.Metric

func (s sink) cluster(view *state.State) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("weft_grants_total", "Containers granted.", nil, nil), prometheus.CounterValue, float64(view.LastContainer))
	nodes := map[events.NodeState]float64{
		events.NodeIsActive: 0, events.NodeIsDraining: 0, events.NodeIsDrained: 0, events.NodeIsUnhealthy: 0, events.NodeIsLost: 0,
	}
	for _, node := range view.Nodes(0) {
		nodes[node.Shown()]++
	}
	for shown, count := range nodes {
		s.gauge("weft_nodes", "Nodes in each state.", count, prometheus.Labels{"state": string(shown)})
	}
	for name, amount := range numbers(view.Config.Catalog.Name(view.Capacity())) {
		s.gauge("weft_capacity", "What the active nodes offer, in cores, bytes or devices.", amount, prometheus.Labels{"resource": name})
	}
	for _, queue := range report.Queues(view) {
		in := prometheus.Labels{"queue": queue.Name}
		s.gauge("weft_queue_applications", "Applications that have not ended.", float64(queue.Apps), in)
		s.gauge("weft_queue_waiting_containers", "Containers that have been asked for and not granted.", float64(queue.Waiting), in)
		for name, amount := range numbers(queue.Used) {
			s.gauge("weft_queue_used", "What a queue holds, in cores, bytes or devices.", amount, prometheus.Labels{"queue": queue.Name, "resource": name})
		}
	}
}

func (s sink) gauge(name, help string, value float64, labels prometheus.Labels) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
}

// numbers gives amounts in the units that JSON output has.
func numbers(amounts resources.Named) (byName map[string]float64) {
	data, _ := amounts.MarshalJSON()  // it cannot fail
	_ = json.Unmarshal(data, &byName) // and writes only numbers
	return byName
}
