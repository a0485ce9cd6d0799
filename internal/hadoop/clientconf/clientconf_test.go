package clientconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/internal/hadoop/conf"
	"github.com/weft/weft/resources"
)

var access = Access{
	Controllers: []string{"127.0.0.1:7400"},
	Profiles:    map[string]Size{"big": {{Name: "memory", Unit: resources.Bytes, Amount: 8 << 30}}, "gpu": {{Name: "gpu", Unit: resources.Fractional, Amount: 1000}}},
}

func site(t *testing.T, body string) string {
	path := filepath.Join(t.TempDir(), "mapred-site.xml")
	if err := os.WriteFile(path, []byte("\ufeff<configuration>\r\n"+body+"</configuration>\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASitesSizesStandOnlyWhereNoProfileGivesOne(t *testing.T) {
	path := site(t, `<property><name>mapreduce.map.memory.mb</name><value>1000</value></property>
		<property><name>mapred.child.java.opts</name><value>-Dkept=&lt;yes&gt; -Xmx800m</value></property>`)
	var texts []string
	for range 2 {
		err := Write(filepath.Dir(path), access, false)
		text, _ := os.ReadFile(path)
		if texts = append(texts, string(text)); err != nil || texts[0] != string(text) {
			t.Fatalf("writing again gave %v and\n%s", err, text)
		}
	}
	for profile, want := range map[string]string{"-": "1000 -Dkept=<yes> -Xmx800m", "gpu": "1000 -Dkept=<yes> -Xmx800m", "big": "8192 -Dkept=<yes>  " + "-Dweft.default.options"} {
		var job conf.Config
		if err := job.Load(path); err != nil {
			t.Fatal(err)
		}
		job.Add(&conf.Property{Name: "weft.map.profile", Value: profile})
		if got, err := job.Expand("${mapreduce.map.memory.mb} ${mapreduce.map.java.opts}"); got != want {
			t.Errorf("profile %s gives %q and %v, not %q", profile, got, err, want)
		}
	}
}

func TestASiteThatWouldDefeatWeftIsRefusedAndLeftAlone(t *testing.T) {
	for body, want := range map[string]string{
		`<property><name>mapreduce.map.memory.mb</name><value>1</value><final>true</final></property>`: "mapreduce.map.memory.mb is final",
		`<property><name>mapreduce.reduce.resource.vcores</name><value>1</value></property>`:           "would override every profile",
		`<property>`: "mapred-site.xml",
	} {
		dir := filepath.Dir(site(t, body))
		err := Write(dir, access, false)
		if files, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), want) || len(files) != 1 {
			t.Errorf("%s gave %v, and left %v", body, err, files)
		}
	}
}
