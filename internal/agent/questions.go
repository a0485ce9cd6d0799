package agent

import (
	"bytes"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/checkup"
	"github.com/weft/weft/internal/supervisor"
)

// answer answers the controllers' questions, which come over the bus.
func (a *agent) answer(question events.Body) (any, error) {
	switch question.(type) {
	case *events.Examine:
		return checkup.Examine(a.config.Dir, a.conn.Validity(), nil), nil
	case *events.GetMetrics:
		free, _ := checkup.FreeBytes(a.config.Dir) // then there are none to use
		a.metrics.freeBytes.Set(float64(free))
		a.metrics.expiry.Set(float64(a.conn.Validity().Expires.Time().Unix()))
		return a.metrics.text()
	}
	return a.output.answer(question)
}

type metrics struct {
	registry          *prometheus.Registry
	changes           *prometheus.CounterVec
	freeBytes, expiry prometheus.Gauge
}

func newMetrics() *metrics {
	m := &metrics{
		registry:  prometheus.NewRegistry(),
		changes:   prometheus.NewCounterVec(prometheus.CounterOpts{Name: "weft_node_containers_total", Help: "Containers that have reached each state."}, []string{"state"}),
		freeBytes: prometheus.NewGauge(prometheus.GaugeOpts{Name: "weft_node_disk_free_bytes", Help: "Room on the disk of the agent's directory."}),
		expiry:    prometheus.NewGauge(prometheus.GaugeOpts{Name: "weft_certificate_expiry_seconds", Help: "When this node's certificate expires, in Unix time."}),
	}
	m.registry.MustRegister(m.changes, m.freeBytes, m.expiry, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) observe(statuses []supervisor.Status) {
	for _, status := range statuses {
		state := events.Running.String()
		if status.Outcome != supervisor.Running {
			state = exitOf(&status).Cause.String()
		}
		m.changes.WithLabelValues(state).Inc()
	}
}

func (m *metrics) text() ([]byte, error) {
	var text bytes.Buffer
	families, err := m.registry.Gather()
	for _, family := range families {
		_, failed := expfmt.MetricFamilyToText(&text, family)
		err = errors.Join(err, failed)
	}
	return text.Bytes(), err
}
