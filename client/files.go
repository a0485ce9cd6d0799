package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/weft/weft/internal/shipping"
)

// Parcel is a file, a directory or an archive that is checked and ready to
// Send. Its File goes in Job.Files. Close it once it is sent.
type Parcel = shipping.Parcel

// Upload stores a file, a directory or an archive in the cluster, and returns
// what to put in Job.Files. It is Pack and then Send.
func (c *Client) Upload(ctx context.Context, name, path string) (File, error) {
	parcel, err := Pack(ctx, name, path)
	if err != nil {
		return File{}, err
	}
	return parcel.File, errors.Join(c.Send(ctx, parcel), parcel.Close())
}

// Pack reads and checks what is at a path, without the cluster. Containers find
// it under name, or if that is empty under its own. An archive (.tar, .tar.gz,
// .tgz or .zip) arrives unpacked, and by default without its suffix, unless
// name has such a suffix too.
func Pack(ctx context.Context, name, path string) (*Parcel, error) {
	return shipping.Pack(ctx, name, path)
}

// Send returns once a majority of the controllers hold a parcel. If they do
// already, it transfers nothing.
func (c *Client) Send(ctx context.Context, parcel *Parcel) error {
	if err := c.conn.Upload(ctx, parcel.File.Hash, parcel.Content()); err != nil {
		return fmt.Errorf("uploading %s: %w", parcel.File.Name, err)
	}
	return nil
}
