package shipping

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/events"
)

func TestExtractReplacesOnlyAFileByAFile(t *testing.T) {
	file, link := tar.Header{Name: "a"}, tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "b"}
	for _, test := range []struct {
		first, second tar.Header
		want          error
	}{{file, file, nil}, {link, file, events.Invalid}, {file, link, events.Invalid}} {
		var data bytes.Buffer
		writer, archive := tar.NewWriter(&data), filepath.Join(t.TempDir(), "archive")
		if err := errors.Join(writer.WriteHeader(&test.first), writer.WriteHeader(&test.second), writer.Close(), os.WriteFile(archive, data.Bytes(), privateFile)); err != nil {
			t.Fatal(err)
		}
		if err := Extract(t.Context(), archive, events.Tar, archive+".d", func(string) bool { return true }); !errors.Is(err, test.want) {
			t.Errorf("types %q and %q: got %v, want %v", test.first.Typeflag, test.second.Typeflag, err, test.want)
		}
	}
}
