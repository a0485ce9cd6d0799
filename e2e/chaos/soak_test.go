package chaos

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"
	"github.com/prometheus/procfs"

	"github.com/weft/weft/client"
	"github.com/weft/weft/transport"
)

var soakFlag = flag.Duration("soak", 0, "how long the soak lasts, after its warm-up")

const (
	soakSamples   = 120
	churnPause    = 80 * time.Millisecond // at most; half of it on average
	churnedGrants = 12                    // for each application, so that the bound on containers is met as well
)

// A cluster grows by design until it meets its bounds, so the soak first takes it there.
func TestASoakStaysFlatAndHasNoElection(t *testing.T) {
	if *soakFlag == 0 {
		t.Skip(`"make soak" runs this`)
	}
	s := setting{bin: build(t), seed: seedOr(1), controllerFlags: []string{"--history-size", "8Mi"}, agentFlags: []string{"--keep-output", "5s"}}
	withCluster(t, s, func(c *cluster) {
		c.awaitWhole()
		m := newMeter(c)
		term, began := m.term(), time.Now()
		c.reachBounds()
		load := c.startSoaking(s.seed)
		t.Logf("the warm-up took %v", time.Since(began).Round(time.Second))

		before := m.totals()
		m.watch(*soakFlag, soakSamples)
		after := m.totals()
		t.Logf("in %v: %.0f entries and %.0f grants, on %.2f cores", *soakFlag,
			after.entries-before.entries, after.grants-before.grants, (after.cpu-before.cpu)/soakFlag.Seconds())
		table, err := m.judge()
		t.Logf("the term went from %v to %v\n%s", term, m.term(), table)
		if m.term() != term {
			err = errors.Join(err, errors.New("there was an election"))
		}
		check(err)
		load.stop()
	})
}

// This is too short to meet the bounds, so only the goroutines can be judged.
func TestAMomentOfTheSoakLeaksNoGoroutines(t *testing.T) {
	s := setting{bin: build(t), seed: seedOr(1)}
	withCluster(t, s, func(c *cluster) {
		c.awaitWhole()
		m, load := newMeter(c), c.startSoaking(s.seed)
		m.watch(4*time.Second, 40)
		maps.DeleteFunc(m.samples, func(s series, _ []float64) bool { return s.gauge != goroutines })
		must(m.judge())
		load.stop()
	})
}

func (c *cluster) startSoaking(seed uint64) *workload {
	d := newDice(seed)
	load := startWorkload(c, d.fork(), time.Second)
	load.repeat(d.fork(), churnPause, c.churn)
	return load
}

// churn is the life of one small application that starts no process.
func (c *cluster) churn() {
	m := must(c.admin.StartMaster(c.ctx, client.Job{Name: "churn"}))
	check(m.Ask(c.ctx, 0, client.Request{Count: churnedGrants, Resources: tiny}))
	check(m.Finish(c.ctx, nil))
}

// reachBounds churns until the state and the history forget, and then has both kept snapshots replaced.
func (c *cluster) reachBounds() {
	const churners, each = 50, 100
	firstSegments := must(filepath.Glob(c.dir + "/c?/disk/data/history/*"))
	for churned := 0; churned == len(must(c.admin.Apps(c.ctx, true))) || slices.ContainsFunc(firstSegments, exists); churned += churners * each {
		var all sync.WaitGroup
		for range churners {
			all.Go(func() {
				for range each {
					c.guard(c.churn)
				}
			})
		}
		all.Wait()
	}
	m := must(c.admin.StartMaster(c.ctx, client.Job{Name: "ballast"}))
	for range 2 {
		c.outgrowLog(m, c.controllers)
	}
	check(m.Finish(c.ctx, nil))
}

// gauge is something that must not grow by more than its noise: a ratio, and then some slack.
type gauge struct {
	name         string
	ratio, slack float64
}

const mebibyte = 1 << 20

var (
	memory      = gauge{"resident MiB", 0.1, 2} // without mapped files, which the kernel may drop
	heap        = gauge{"heap goal MiB", 0.1, 1}
	disk        = gauge{"disk MiB", 0.1, 1}
	goroutines  = gauge{"goroutines", 0, 5}
	descriptors = gauge{"descriptors", 0, 5}
)

func (g gauge) flat(early, late float64) bool { return late <= early*(1+g.ratio)+g.slack }

// compare gives the medians of the second and the last fifth of a run. The first is for settling.
func compare(samples []float64) (early, late float64) {
	fifth := len(samples) / 5
	return percentile(samples[fifth:2*fifth], 50), percentile(samples[4*fifth:], 50)
}

type series struct {
	of string
	gauge
}

// meter reads what an operator could: the metrics, /proc and the disk.
type meter struct {
	*cluster
	web     *http.Client
	samples map[series][]float64
}

func newMeter(c *cluster) *meter {
	keyring := must(transport.Open(client.CredentialPath(c.dir)))
	return &meter{c, &http.Client{Transport: &http.Transport{TLSClientConfig: keyring.TLS()}, Timeout: patience}, map[series][]float64{}}
}

// metrics returns a reader of a host's metrics.
func (m *meter) metrics(h *host) func(name string) float64 {
	through, query := h, ""
	if slices.Contains(m.agents, h) {
		through, query = m.leader, "?node="+h.name
	}
	response, err := m.web.Get("https://" + transport.WebPort.At(through.address()) + "/metrics" + query)
	check(err)
	parser := expfmt.NewTextParser(prometheus.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	check(errors.Join(err, response.Body.Close()))
	return func(name string) float64 {
		if families[name] == nil {
			panic(fmt.Errorf("%s has no metric %s", h, name))
		}
		metric := families[name].Metric[0]
		return metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
	}
}

func (m *meter) term() (highest float64) {
	for _, h := range m.controllers {
		highest = max(highest, m.metrics(h)("weft_raft_term"))
	}
	return highest
}

func (m *meter) totals() (t struct{ entries, grants, cpu float64 }) {
	leader := m.metrics(m.leader)
	t.entries, t.grants = leader("weft_applied_index"), leader("weft_grants_total")
	for _, h := range slices.Concat(m.controllers, m.agents) {
		t.cpu += m.metrics(h)("process_cpu_seconds_total")
	}
	return t
}

func (m *meter) watch(length time.Duration, samples int) {
	for i, ticks := 0, time.Tick(length/time.Duration(samples)); i < samples; i++ {
		<-ticks
		m.sample()
	}
}

func (m *meter) sample() {
	var line []string
	add := func(of string, g gauge, value float64) {
		m.samples[series{of, g}] = append(m.samples[series{of, g}], value)
		line = append(line, fmt.Sprintf("%s %s=%.1f", of, g.name, value))
	}
	addProcess := func(of string, process procfs.Proc) {
		add(of, memory, float64(must(process.NewStatus()).RssAnon)/mebibyte)
		add(of, descriptors, float64(must(process.FileDescriptorsLen())))
	}
	everyProcess := must(procfs.AllProcs())
	for _, h := range slices.Concat(m.controllers, m.agents) {
		metric := m.metrics(h)
		add(h.name, heap, metric("go_memstats_next_gc_bytes")/mebibyte)
		add(h.name, goroutines, metric("go_goroutines"))
		add(h.name, disk, diskUsed(h.dir())/mebibyte)
		addProcess(h.name, must(procfs.NewProc(h.process.Pid)))
		for _, process := range everyProcess {
			if stat, err := process.Stat(); err == nil && stat.PPID == h.process.Pid {
				addProcess(h.name+"'s supervisor", process)
			}
		}
	}
	m.note("%s", strings.Join(line, ", "))
}

func diskUsed(dir string) (bytes float64) {
	// Files come and go meanwhile, so errors mean nothing.
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if stat := (syscall.Stat_t{}); syscall.Lstat(path, &stat) == nil {
			bytes += float64(512 * stat.Blocks)
		}
		return nil
	})
	return bytes
}

func (m *meter) judge() (table string, err error) {
	lines := []string{"\t\tearly\tlate\tpeak"}
	for _, s := range slices.SortedFunc(maps.Keys(m.samples), func(a, b series) int { return strings.Compare(a.name+a.of, b.name+b.of) }) {
		early, late := compare(m.samples[s])
		lines = append(lines, fmt.Sprintf("%s\t%s\t%.1f\t%.1f\t%.1f", s.name, s.of, early, late, slices.Max(m.samples[s])))
		if !s.flat(early, late) {
			err = errors.Join(err, fmt.Errorf("%s grew from %.1f to %.1f %s", s.of, early, late, s.name))
		}
	}
	var text strings.Builder
	writer := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	must(fmt.Fprintln(writer, strings.Join(lines, "\n")))
	check(writer.Flush())
	return text.String(), err
}
