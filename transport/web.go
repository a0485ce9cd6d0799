package transport

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/weft/weft/events"
)

// site is the controllers' HTTPS port, which carries what is too large for the
// bus, and those who have no credential yet. Its errors are *events.Refusal.
type site struct{ *http.Client }

func newSite(config *tls.Config) site {
	const connectTimeout = 3 * time.Second
	return site{&http.Client{Transport: &http.Transport{
		TLSClientConfig: config, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
		// HTTP/2 for its pings, which tell a frozen controller from a long transfer.
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 10 * time.Second},
		IdleConnTimeout: 30 * time.Second,
	}}}
}

// at makes a request of one controller. The body may be nil.
func (s site) at(ctx context.Context, controller, method, path string, body *io.SectionReader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+WebPort.At(controller)+path, nil)
	if err != nil {
		return nil, events.AsRefusal(err)
	}
	if body != nil && body.Size() > 0 {
		request.Body, request.ContentLength = io.NopCloser(io.NewSectionReader(body, 0, body.Size())), body.Size()
	}
	response, err := s.Do(request)
	switch {
	case distrusted(err):
		return nil, events.Refuse(events.Unauthenticated, "no trust with the controller at %s: %v", controller, errors.Unwrap(err))
	case err != nil:
		return nil, events.Refuse(events.Unavailable, "cannot reach the controller at %s: %v", controller, errors.Unwrap(err))
	case response.StatusCode == http.StatusOK:
		return response, nil
	}
	refusal := events.Refuse(events.Unavailable, "the controller at %s answered %s", controller, response.Status)
	_ = errors.Join(json.NewDecoder(io.LimitReader(response.Body, events.MaxCallBytes)).Decode(refusal), response.Body.Close()) // then the status must do
	return nil, refusal
}

// any tries each controller once. One that lacks the thing, or that is now of
// another cluster, does not speak for the rest.
func (s site) any(ctx context.Context, controllers []string, method, path string, body *io.SectionReader) (*http.Response, error) {
	var failure error = events.Refuse(events.NotFound, "there is no controller to ask")
	start := int(RandomID() % (1 << 16))
	for i := range controllers {
		response, err := s.at(ctx, controllers[(start+i)%len(controllers)], method, path, body)
		switch {
		case errors.Is(err, events.NotFound):
			if errors.Is(failure, events.NotFound) {
				failure = err
			}
		case errors.Is(err, events.Unavailable), errors.Is(err, events.Unauthenticated):
			if !errors.Is(failure, events.Unauthenticated) {
				failure = err
			}
		default:
			return response, err
		}
	}
	return nil, failure
}

// first is any, repeated through a failover.
func (s site) first(ctx context.Context, controllers []string, method, path string, body *io.SectionReader) (*http.Response, error) {
	const rounds = 20
	for round := 1; ; round++ {
		response, err := s.any(ctx, controllers, method, path, body)
		if !errors.Is(err, events.Unavailable) || round == rounds {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(longestPause):
		}
	}
}

var statuses = map[events.Code]int{
	events.Unauthenticated: http.StatusUnauthorized, events.Revoked: http.StatusUnauthorized, events.Forbidden: http.StatusForbidden, events.NotFound: http.StatusNotFound,
	events.Conflict: http.StatusConflict, events.TooLarge: http.StatusRequestEntityTooLarge, events.Busy: http.StatusTooManyRequests,
	events.Unavailable: http.StatusServiceUnavailable, events.NodeDown: http.StatusBadGateway, events.Internal: http.StatusInternalServerError,
}

// Status returns the HTTP status for an error.
func Status(err error) int { return max(statuses[events.AsRefusal(err).Code], http.StatusBadRequest) }

// WriteRefusal answers an HTTP request with an error.
func WriteRefusal(w http.ResponseWriter, err error) {
	refusal := events.AsRefusal(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(Status(err))
	_ = json.NewEncoder(w).Encode(refusal) // the caller has gone
}

func filePath(key events.FileKey) string {
	return "/files/" + url.PathEscape(key.User) + "/" + url.PathEscape(key.Hash)
}

// Upload returns once a majority of the controllers hold a file of this connection's user.
func (c *Conn) Upload(ctx context.Context, hash string, content *io.SectionReader) error {
	path := filePath(events.FileKey{User: c.self.Name, Hash: hash})
	err := finish(c.site.any(ctx, c.Credential().Controllers, http.MethodPost, path, nil))
	if err != nil {
		err = finish(c.site.first(ctx, c.Credential().Controllers, http.MethodPut, path, content))
	}
	return err
}

// Download reads a user's file from any controller that has it. The caller checks its hash.
func (c *Conn) Download(ctx context.Context, user, hash string) (io.ReadCloser, error) {
	content, _, err := c.DownloadFrom(ctx, c.Credential().Controllers, events.FileKey{User: user, Hash: hash})
	return content, err
}

// DownloadFrom is Download from the given controllers.
func (c *Conn) DownloadFrom(ctx context.Context, controllers []string, key events.FileKey) (content io.ReadCloser, size int64, err error) {
	return bodyOf(c.site.any(ctx, controllers, http.MethodGet, filePath(key), nil))
}

// CopyTo has one controller fetch a file from the others, and returns once it holds it.
func (c *Conn) CopyTo(ctx context.Context, controller string, key events.FileKey) error {
	return finish(c.site.at(ctx, controller, http.MethodPost, filePath(key)+"/copy", nil))
}

// Get reads a path from any controller.
func (c *Conn) Get(ctx context.Context, path string) (io.ReadCloser, error) {
	content, _, err := bodyOf(c.site.first(ctx, c.Credential().Controllers, http.MethodGet, path, nil))
	return content, err
}

func bodyOf(response *http.Response, err error) (io.ReadCloser, int64, error) {
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.ContentLength, nil
}

func finish(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	return response.Body.Close()
}
