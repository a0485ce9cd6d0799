package trace

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/internal/fuzzcap"
)

const (
	nodeHeader = "sn,cpu_milli,memory_mib,gpu,model\n"
	nodeList   = nodeHeader + "a,64000,2048,4,T4\nb,8000,1024,0,\n"
	taskHeader = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n"
	taskList   = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,creation_time,deletion_time,scheduled_time,queue,user\n" +
		"a,500,64,1,460,T4|A10|T4,LS,1,9,2,etl,ann\nb,900,32,8,1000,,BE,3,4,,,\n"
)

func TestReadNodesAsSaved(t *testing.T) {
	want := []Node{{"a", 64000, 2048, 4, "T4"}, {"b", 8000, 1024, 0, ""}}
	for name, text := range map[string]string{
		"clean":      nodeList,
		"windows":    "\uFEFF" + strings.ReplaceAll(nodeList, "\n", "\r\n"),
		"old mac":    strings.ReplaceAll(nodeList, "\n", "\r"),
		"semicolons": strings.ReplaceAll(nodeList, ",", ";"),
		"tabs":       strings.ReplaceAll(nodeList, ",", "\t"),
		"spaces":     strings.ReplaceAll(nodeList, ",", " , "),
		"blank rows": strings.ReplaceAll(nodeList, "\n", "\n,,,,\n \n\n"),
		"title":      "Our nodes\n\n" + nodeList,
		"headers":    strings.Replace(nodeList, "sn,cpu_milli", `"SN",CPU Milli`, 1),
		"decimals":   strings.Replace(nodeList, ",4,", ",4.0,", 1),
	} {
		if got, err := ReadNodes(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestReadTasks(t *testing.T) {
	const s = time.Second
	for text, want := range map[string][]Task{
		taskList: {
			{"a", 500, 64, 460, []string{"A10", "T4"}, "LS", "etl", "ann", true, 1 * s, 2 * s, 9 * s},
			{"b", 900, 32, 8000, nil, "BE", "", "", true, 3 * s, -1, 4 * s},
		},
		taskHeader + "c,1,2,0,0": {{Name: "c", CPUMilli: 1, MemoryMiB: 2, Scheduled: -1}},
	} {
		if got, err := ReadTasks(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "no header",
		"sn,cpu_milli,gpu\n": "line 1: the header has no column memory_mib",
		"sn,cpu_milli,memory_mib,gpu,GPU\na,1,1,1": `line 2, column gpu: "1" is one of two`,
		nodeList + "a,1,1,1,":                      `line 4, column sn: "a" is already the name of the node on line 2`,
		nodeList + "Total,72000,3072,4,":           `line 4, column sn: "Total"`,
		nodeHeader + "a,-1,1,1,":                   `line 2, column cpu_milli: "-1"`,
		nodeHeader + "a,64.000,1,1,":               `line 2, column cpu_milli: "64.000"`,
		nodeHeader + "a,64,000,1,1,T4":             "line 2: [\"T4\"] is beyond",
		nodeHeader + "a,1,9000000000000,1,":        `line 2, column memory_mib: "9000000000000"`,
		nodeHeader + "a,1,1,1.5,":                  `line 2, column gpu: "1.5"`,
		nodeHeader + "a,1,1":                       `line 2, column gpu: "" is missing`,
		nodeHeader + "\xe9,1,1,1,":                 "save the file as UTF-8",
		taskHeader + "a,1,1,2,500":                 `line 2, column gpu_milli: "500"`,
		taskHeader + "a,1,1,0,500":                 `line 2, column gpu_milli: "500"`,
		taskHeader + "a,1,1,1,0":                   `line 2, column gpu_milli: "0"`,
	} {
		_, err := ReadNodes(strings.NewReader(text))
		if strings.HasPrefix(text, taskHeader) {
			_, err = ReadTasks(strings.NewReader(text))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestArrivals(t *testing.T) {
	tasks := []Task{{Name: "a", GPUMilli: 1000}, {Name: "b", GPUMilli: 500}, {Name: "c"}, {Name: "d", GPUMilli: 1000}}
	for _, capacity := range []int64{0, 1000, 100_000} {
		arrivals, demand := Arrivals(tasks, capacity, 1.5, 1), int64(0)
		for _, task := range arrivals {
			demand += task.GPUMilli
		}
		if limit := capacity * 3 / 2; demand > limit || demand <= limit-1000 {
			t.Errorf("demand is %d for a limit of %d", demand, limit)
		}
		if !reflect.DeepEqual(arrivals, Arrivals(tasks, capacity, 1.5, 1)) {
			t.Error("one seed gave two results")
		}
	}
	if reflect.DeepEqual(Arrivals(tasks, 100_000, 1, 1), Arrivals(tasks, 100_000, 1, 2)) {
		t.Error("two seeds gave one result")
	}
	if len(Arrivals(nil, 1000, 1, 1)) != 0 || len(Arrivals(tasks[2:3], 1000, 1, 1)) != 1 || len(Arrivals(tasks, 1000, math.NaN(), 1)) != 0 {
		t.Error("copies were added where they cannot reach the load")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(nodeList)
	f.Add(taskList)
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		nodes, _ := ReadNodes(strings.NewReader(text))
		for _, n := range nodes {
			if n.Name == "" || min(n.CPUMilli, n.MemoryMiB<<20, int64(n.GPUs)) < 0 {
				t.Errorf("accepted %+v", n)
			}
		}
		tasks, _ := ReadTasks(strings.NewReader(text))
		for _, k := range tasks {
			if k.Name == "" || min(k.CPUMilli, k.MemoryMiB<<20, k.GPUMilli) < 0 || min(k.Created, k.Deleted, k.Scheduled+1) < 0 ||
				k.GPUMilli > device && k.GPUMilli%device != 0 {
				t.Errorf("accepted %+v", k)
			}
		}
	})
}
