package resourcemanager

import (
	"bytes"
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/internal/hadoop/yarn"
)

func FuzzSubmission(f *testing.F) {
	f.Add([]byte(`{"application-id": "application_1700000000000_0007", "priority": "3", "application-tags": {"tag": "a"}, "am-container-spec": {
		"commands": {"command": ["true"]}, "environment": {"entry": {"key": "A", "value": "1"}},
		"credentials": {"secrets": {"entry": [{"key": "s", "value": "c2VjcmV0"}]}, "tokens": {"entry": {"key": "t", "value": "AAAAAA"}}},
		"local-resources": {"entry": {"key": "x", "value": {"resource": "hdfs://h:8020/x", "type": "FILE", "visibility": "PUBLIC", "size": "1"}}}}}`))
	f.Add([]byte(`{"am-container-spec": {"local-resources": {"entry": {"key": "x", "value": {"resource": "x"}}}}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		fuzzcap.Watch(t)
		var s submissionJSON
		err := readJSON(httptest.NewRequest("POST", "/", bytes.NewReader(body)), &s)
		if err == nil {
			id, badID := yarn.ParseApp(s.ID)
			if again, _ := yarn.ParseApp(id.AppName()); badID == nil && again != id {
				t.Errorf("%q is read as %v, and then as %v", s.ID, id, again)
			}
			_, err = s.Context.launchContext()
		}
		if err != nil && !errors.Is(err, events.Malformed) && !errors.Is(err, events.Invalid) {
			t.Errorf("an untyped refusal: %v", err)
		}
	})
}
