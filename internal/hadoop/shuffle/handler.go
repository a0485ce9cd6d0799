// Package shuffle is the mapreduce_shuffle service: it hands the output of a node's map tasks
// to reducers, over HTTP.
package shuffle

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"
)

const (
	maxTransfers = 256
	retryAfter   = "1000" // Hadoop reads this header as milliseconds.

	// A reducer that takes longer than this over a chunk loses its turn.
	chunkSize    = 4 << 20
	chunkTimeout = time.Minute
)

// Job says where a job's map output is, and who may have it.
type Job struct {
	Key  []byte // signs requests and replies
	Root string // trusted, unlike everything beneath it
	Dir  string // the application's directory, which holds output/, relative to Root
	UID  int    // who must own the files, or -1 for anyone
}

type handler struct {
	port      int
	lookup    func(job string) (Job, bool)
	transfers chan struct{}
}

// Handler serves the jobs that lookup finds by their ids, such as job_1700000000000_0001.
// The port is the one that reducers dial, since they sign it.
func Handler(port int, lookup func(job string) (Job, bool)) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /mapOutput", &handler{port, lookup, make(chan struct{}, maxTransfers)})
	return mux
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Name", protocolName)
	w.Header().Set("Version", protocolVersion)
	w.Header().Set("Connection", "close")
	f, err := parseFetch(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	job, ok := h.lookup(f.job)
	if !ok || !isSigned(r, h.port, job.Key) {
		http.Error(w, "the job is not known here, or UrlHash is wrong", http.StatusUnauthorized)
		return
	}
	w.Header().Set("ReplyHash", sign(job.Key, r.Header.Get("UrlHash")))
	select {
	case h.transfers <- struct{}{}:
		defer func() { <-h.transfers }()
	default:
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, "too many transfers", http.StatusTooManyRequests)
		return
	}

	partitions, size, err := locateAll(job, f)
	if err != nil {
		// The cause stays here, as it may describe files that are not the user's.
		slog.Warn("cannot serve map output", "job", f.job, "error", err)
		http.Error(w, "the map output is missing or damaged", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	for _, p := range partitions {
		if p.send(w, job) != nil {
			return // The reducer sees a short body. It also hangs up by itself when its memory is full.
		}
	}
}
