//go:build hadoop

package hadoop

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/events"
)

// What python/shuffle.py does.
const (
	sparkAnswer = `^sums: \[\(0, 149985000\), \(1, 149995000\), \(2, 150005000\)\]$`
	sparkTasks  = 4 + 3
	executors   = 2
)

func TestSparkInClientModeWithPrivacyAndShippedJars(t *testing.T) {
	t.Parallel()
	c := start(t, "testdata/jobs.yaml", twoNodes)
	c.configure(t.TempDir(), "--privacy")
	job := c.startSpark("client")
	job.finish()
	expect(t, job.stdout(), sparkAnswer)
	expect(t, job.output(), `Uploading resource .*__spark_libs__`)
}

func TestSparkInClusterModeOutlivesTheLeader(t *testing.T) {
	t.Parallel()
	c := start(t, "testdata/jobs.yaml", twoNodes)
	c.configure(t.TempDir())
	// A client starts at the first id, and stays while that answers.
	first := rmID(must(c.Leader(c.ctx)))
	ids := append([]string{first}, slices.DeleteFunc([]string{"weft1", "weft2", "weft3"}, func(id string) bool { return id == first })...)
	job := c.startSpark("cluster",
		"spark.yarn.jars=local:"+must(filepath.Glob(venv + "/lib/*/site-packages/pyspark/jars"))[0]+"/*",
		"spark.hadoop.yarn.resourcemanager.ha.rm-ids="+strings.Join(ids, ","))
	c.expectTokenNowhere(c.Home, job.staging)

	master := c.containers(c.lastReport().number())[0].ID
	talksTo := func() string {
		moves := failover.FindAllStringSubmatch("Failing over to "+first+"\n"+c.output(master), -1)
		return moves[len(moves)-1][1]
	}
	// Once is enough, unless a busy machine has moved the lead since the job began.
	for hit := false; !hit; {
		leader := must(c.Leader(c.ctx))
		hit = talksTo() == rmID(leader)
		c.restart(leader, func() {
			job.await("the master left the dead leader", func() bool { return talksTo() != rmID(leader) })
		})
	}

	job.finish()
	expect(t, c.weft("logs", "last").succeeds(), sparkAnswer)
}

var failover = regexp.MustCompile(`Failing over to (\w+)\n`)

// rmID is what a client's configuration calls a controller.
func rmID(controller string) string { return strings.Replace(controller, "c", "weft", 1) }

// sparkJob is python/shuffle.py, from spark-submit.
type sparkJob struct {
	*process
	c              *cluster
	gates, staging string
}

// startSpark returns once each executor is in the middle of a task.
func (c *cluster) startSpark(mode string, extra ...string) *sparkJob {
	job, python := &sparkJob{c: c, gates: c.t.TempDir(), staging: c.t.TempDir()}, venv+"/bin/python"
	argv := []string{venv + "/bin/spark-submit", "--master", "yarn", "--deploy-mode", mode}
	for _, setting := range append(extra,
		fmt.Sprint("spark.executor.instances=", executors),
		"spark.executor.memory=512m",
		"spark.driver.memory=768m",
		"spark.driver.extraJavaOptions="+quickJVM,
		"spark.executor.extraJavaOptions="+quickJVM,
		"spark.yarn.am.extraJavaOptions="+quickJVM,
		"spark.pyspark.python="+python,
		"spark.local.dir="+c.t.TempDir(),
		"spark.yarn.stagingDir=file://"+job.staging,
		"spark.yarn.scheduler.heartbeat.interval-ms=200ms",
		"spark.yarn.report.interval=200ms",
	) {
		argv = append(argv, "--conf", setting)
	}
	env := []string{"HADOOP_CONF_DIR=" + c.conf, "PYSPARK_PYTHON=" + python, "SPARK_SUBMIT_OPTS=" + quickJVM}
	job.process = spawn(c.t, env, append(argv, must(filepath.Abs("python/shuffle.py")), job.gates)...)
	job.await("every executor had a task", func() bool { return len(must(filepath.Glob(job.gates+"/started-*"))) == executors })
	return job
}

// finish lets the job run to its end, and checks that nothing in it ran twice.
func (job *sparkJob) finish() {
	c := job.c
	c.t.Helper()
	write(job.gates+"/map", "")
	job.expectCleanRecord()
	write(job.gates+"/exit", "")
	job.succeeds()
	app := c.expectEnd(events.AppSucceeded)
	ran := 0
	for _, container := range c.containers(app.ID) {
		if regexp.MustCompile(`ApplicationMaster|ExecutorBackend`).MatchString(c.output(container.ID)) {
			ran++
		}
	}
	if app.Attempt != 1 || ran != 1+executors {
		c.t.Errorf("the job took %d attempts and %d JVMs", app.Attempt, ran)
	}
}

// expectCleanRecord reads Spark's own figures from its UI, through the tracking link.
func (job *sparkJob) expectCleanRecord() {
	c := job.c
	c.t.Helper()
	app := c.lastReport()
	_, page := c.get(app.TrackingURL, c.bearer())
	expect(c.t, page, `<title>shuffle - Spark Jobs</title>`)
	if status, _ := c.get(app.TrackingURL, ""); status != http.StatusUnauthorized {
		c.t.Errorf("with no credential, the tracking link gives status %d", status)
	}

	api := strings.TrimSuffix(app.TrackingURL, "/") + "/api/v1/applications/" + app.ID
	type record struct {
		Status                                                             string
		NumCompletedTasks, NumFailedTasks, NumKilledTasks, NumFailedStages int
	}
	var jobs []record
	job.await("the UI showed the job's end", func() bool {
		c.getJSON(api+"/jobs", &jobs)
		return len(jobs) > 0 && jobs[0].Status != "RUNNING"
	})
	if !slices.Equal(jobs, []record{{Status: "SUCCEEDED", NumCompletedTasks: sparkTasks}}) {
		c.t.Errorf("Spark's jobs are %+v", jobs)
	}

	var everyExecutor []struct {
		ID       string
		IsActive bool
	}
	c.getJSON(api+"/allexecutors", &everyExecutor)
	var found []string
	for _, executor := range everyExecutor {
		found = append(found, fmt.Sprint(executor.ID, " ", executor.IsActive))
	}
	if slices.Sort(found); !slices.Equal(found, []string{"1 true", "2 true", "driver true"}) {
		c.t.Errorf("Spark has had the executors %+v", everyExecutor)
	}
}
