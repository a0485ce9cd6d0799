package shuffle

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

const (
	protocolName    = "mapreduce"
	protocolVersion = "1.0.0"

	maxMaps = 1000 // MapReduce asks for 20 at a time.
)

// An attempt's id becomes part of a path.
var attemptID = regexp.MustCompile(`^attempt_\w{1,100}$`)

// A fetch is one reducer's request for its share of some maps' output.
type fetch struct {
	job      string
	reducer  int64
	attempts []string
}

func parseFetch(r *http.Request) (fetch, error) {
	if r.Header.Get("Name") != protocolName || r.Header.Get("Version") != protocolVersion {
		return fetch{}, fmt.Errorf("the name and version headers must be %s and %s", protocolName, protocolVersion)
	}
	query := r.URL.Query()
	reducer, err := strconv.ParseUint(query.Get("reduce"), 10, 31)
	if err != nil {
		return fetch{}, fmt.Errorf("%.40q is not a reducer's number", query.Get("reduce"))
	}
	attempts := strings.SplitN(strings.Join(query["map"], ","), ",", maxMaps+1)
	if len(attempts) > maxMaps {
		return fetch{}, fmt.Errorf("a request may name at most %d maps", maxMaps)
	}
	for _, attempt := range attempts {
		if !attemptID.MatchString(attempt) {
			return fetch{}, fmt.Errorf("%.120q is not an attempt's id", attempt)
		}
	}
	return fetch{query.Get("job"), int64(reducer), attempts}, nil
}

func isSigned(r *http.Request, port int, key []byte) bool {
	want := sign(key, strconv.Itoa(port)+r.URL.RequestURI())
	return len(key) > 0 && hmac.Equal([]byte(r.Header.Get("UrlHash")), []byte(want))
}

func sign(key []byte, text string) string {
	mac := hmac.New(sha1.New, key)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
