package supervisor

import (
	"bytes"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

func FuzzReadFrame(f *testing.F) {
	for _, message := range []any{
		request{Start: []Launch{{Argv: []string{"a"}, Env: []string{"A=1"}, Files: map[string][]byte{"f": {1}}}}, Stop: []uint64{1}, Grace: 1, Forget: []uint64{2}},
		report{Statuses: []Status{{ID: 1, Detail: "d"}}, More: true},
	} {
		var frame bytes.Buffer
		if err := writeFrame(&frame, message); err != nil {
			f.Fatal(err)
		}
		f.Add(frame.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		for _, message := range []any{new(request), new(report)} {
			if readFrame(bytes.NewReader(data), message) != nil {
				continue
			}
			if err := writeFrame(new(bytes.Buffer), message); err != nil {
				t.Fatalf("%+v was read and cannot be written: %v", message, err)
			}
		}
	})
}
