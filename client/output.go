package client

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weft/weft/events"
)

// Output copies what a container has written so far. With follow it goes on,
// through restarts of the container's agent, until the container has ended.
// Output is kept on the node, so that of a lost node gives events.NodeDown,
// and what the node has since deleted gives events.NotFound. Where the node has
// dropped the middle of a long stream, Notes is told how much.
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
			c.skip(id, "standard output", output.StdoutDropped, &query.Stdout)
			c.skip(id, "standard error", output.StderrDropped, &query.Stderr)
			err = errors.Join(writeAll(stdout, output.Stdout, &query.Stdout), writeAll(stderr, output.Stderr, &query.Stderr))
		}
		if err != nil || output.Complete || !follow && !output.More {
			return err
		}
	}
}

func (c *Client) skip(id ContainerID, stream string, dropped int64, offset *int64) {
	if dropped > 0 {
		c.Notes(fmt.Sprintf("container %d wrote more than its node keeps: %d bytes of its %s were dropped after the first %d", id, dropped, stream, *offset))
		*offset += dropped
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
