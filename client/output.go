package client

import (
	"context"
	"errors"
	"io"

	"github.com/weft/weft/events"
)

// Output copies what a container has written so far. With follow it goes on,
// through restarts of the container's agent, until the container has ended.
// Output is kept on the node, so that of a lost node gives events.NodeDown.
func (c *Client) Output(ctx context.Context, id ContainerID, follow bool, stdout, stderr io.Writer) error {
	query := events.ReadOutput{Container: id}
	for {
		var output events.Output
		var err error
		if follow {
			query.Hold = events.MaxHold
			err = c.await(ctx, &query, query.Hold, &output)
		} else {
			err = c.call(ctx, &query, &output)
		}
		if err == nil {
			err = errors.Join(writeAll(stdout, output.Stdout, &query.Stdout), writeAll(stderr, output.Stderr, &query.Stderr))
		}
		if err != nil || output.Complete || !follow && !output.More {
			return err
		}
	}
}

func writeAll(w io.Writer, data []byte, offset *int64) error {
	if len(data) == 0 {
		return nil
	}
	*offset += int64(len(data))
	_, err := w.Write(data)
	return err
}
