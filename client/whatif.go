package client

import (
	"context"
	"fmt"
	"io"
	"time"
)

// RecordedLoad reads the state and the recent load, in the form that "weft config plan"
// works from. Only admins may call it.
func (c *Client) RecordedLoad(ctx context.Context, since time.Duration) (io.ReadCloser, error) {
	return c.conn.Get(ctx, fmt.Sprint("/load?ms=", since.Milliseconds()))
}
