package shuffle

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

const (
	port   = 13562
	first  = "attempt_1_0001_m_000000_0"
	second = "attempt_1_0001_m_000001_0"
	query  = "job=job_1_0001&reduce=1&map="
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeOutput gives reducer 0 three bytes and reducer 1 the share.
func writeOutput(t *testing.T, dir, share string) {
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, outputFile), []byte("abc"+share+"xyz"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, indexFile), indexOf(entry{0, 3, 3}, entry{3, 200, int64(len(share))}), 0o600))
}

// newJob returns a job with the first map's output, and that output's directory.
func newJob(t *testing.T) (*Job, http.Handler, string) {
	job := &Job{Key: []byte("key"), Root: t.TempDir(), Dir: "ann/app", UID: os.Getuid()}
	dir := filepath.Join(job.Root, job.Dir, "output", first)
	writeOutput(t, dir, "hello")
	return job, Handler(port, func(id string) (Job, bool) { return *job, id == "job_1_0001" }), dir
}

func request(query, key string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/mapOutput?"+query, nil)
	r.Header.Set("name", "mapreduce")
	r.Header.Set("version", "1.0.0")
	r.Header.Set("UrlHash", sign([]byte(key), "13562/mapOutput?"+query))
	return r
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestFetch(t *testing.T) {
	_, h, dir := newJob(t)
	large := strings.Repeat("0123456789abcdef", chunkSize/16) + "!"
	writeOutput(t, filepath.Join(dir, "..", second), large)
	server := httptest.NewServer(h)
	defer server.Close()

	r := request(query+first+","+second, "key")
	r.RequestURI, r.URL.Scheme, r.URL.Host = "", "http", server.Listener.Addr().String()
	reply, err := server.Client().Do(r)
	must(t, err)
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	must(t, err)

	want := "\x19" + first + "\x05\x8f\xc8\x01hello" + "\x19" + second + "\x8d\x40\x00\x01\x8f\xc8\x01" + large
	if string(body) != want || reply.ContentLength != int64(len(want)) {
		t.Errorf("got %.100q, announced as %d bytes; want %.100q, %d bytes", body, reply.ContentLength, want, len(want))
	}
	for name, want := range map[string]string{"name": "mapreduce", "version": "1.0.0", "ReplyHash": "Jn+1uOtUtjia+btABvmzxN+Ydx8="} {
		if got := reply.Header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestBadRequests(t *testing.T) {
	job, h, _ := newJob(t)
	old, altered := request(query+first, "key"), request(query+first, "key")
	old.Header.Set("version", "0.9")
	altered.URL.RawQuery = "job=job_1_0001&reduce=0&map=" + first
	for name, c := range map[string]struct {
		request *http.Request
		want    int
	}{
		"other version":    {old, 400},
		"no map":           {request(query, "key"), 400},
		"path as a map":    {request(query+first+"/../"+first, "key"), 400},
		"too many maps":    {request(query+strings.Repeat(first+",", maxMaps)+first, "key"), 400},
		"negative reducer": {request("job=job_1_0001&reduce=-1&map="+first, "key"), 400},
		"unknown job":      {request("job=job_1_0002&reduce=1&map="+first, "key"), 401},
		"wrong key":        {request(query+first, "guess"), 401},
		"altered query":    {altered, 401},
		"missing map":      {request(query+first+","+second, "key"), 500},
		"missing reducer":  {request("job=job_1_0001&reduce=2&map="+first, "key"), 500},
	} {
		if got := serve(h, c.request).Code; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
	job.Key = nil
	if got := serve(h, request(query+first, "")).Code; got != 401 {
		t.Errorf("a job without a key: got %d, want 401", got)
	}
}

func TestOnlyTheOwnersRegularFilesAreRead(t *testing.T) {
	for name, plant := range map[string]func(path, outside string) error{
		"absolute link": func(path, outside string) error { return os.Symlink(outside, path) },
		"relative link": func(path, outside string) error {
			relative, _ := filepath.Rel(filepath.Dir(path), outside)
			return os.Symlink(relative, path)
		},
		"FIFO":      func(path, _ string) error { return syscall.Mkfifo(path, 0o600) },
		"directory": func(path, _ string) error { return os.Mkdir(path, 0o700) },
	} {
		for _, target := range []string{outputFile, indexFile, ".", "../.."} {
			_, h, dir := newJob(t)
			path, outside := filepath.Join(dir, target), filepath.Join(t.TempDir(), "moved")
			must(t, os.Rename(path, outside))
			must(t, plant(path, outside))
			if got := serve(h, request(query+first, "key")).Code; got != 500 {
				t.Errorf("%s at %s: got %d, want 500", name, target, got)
			}
		}
	}
	job, h, _ := newJob(t)
	for uid, want := range map[int]int{os.Getuid(): 200, -1: 200, os.Getuid() + 1: 500} {
		job.UID = uid
		if got := serve(h, request(query+first, "key")).Code; got != want {
			t.Errorf("owner %d: got %d, want %d", uid, got, want)
		}
	}
}

type stalledReducer struct {
	http.ResponseWriter
	gone chan struct{}
}

func (s stalledReducer) Write([]byte) (int, error) {
	<-s.gone
	return 0, io.ErrClosedPipe
}

func TestTransfersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, h, _ := newJob(t)
		gone := make(chan struct{})
		for range maxTransfers {
			go h.ServeHTTP(stalledReducer{httptest.NewRecorder(), gone}, request(query+first, "key"))
		}
		synctest.Wait()
		if w := serve(h, request(query+first, "key")); w.Code != 429 || w.Header().Get("Retry-After") != "1000" {
			t.Errorf("when full: got %d %v", w.Code, w.Header())
		}
		close(gone)
		synctest.Wait()
		if got := serve(h, request(query+first, "key")).Code; got != 200 {
			t.Errorf("afterwards: got %d", got)
		}
	})
}
