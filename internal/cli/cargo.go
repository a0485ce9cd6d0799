package cli

import (
	"context"

	"github.com/weft/weft/client"
	"github.com/weft/weft/internal/jobspec"
)

// cargo holds a job's files between packing and upload, so that nothing is
// uploaded until all of it has been checked.
type cargo struct{ parcels []*client.Parcel }

// add gives a job files and secrets, with relative paths taken from dir.
func (c *cargo) add(ctx context.Context, job *client.Job, spec jobspec.Cargo, dir string) error {
	if err := spec.AddSecrets(&job.Secrets, dir); err != nil {
		return err
	}
	sources, err := spec.Sources(dir)
	if err != nil {
		return err
	}
	for _, source := range sources {
		parcel, err := client.Pack(ctx, source.Name, source.Path)
		if err != nil {
			return err
		}
		c.parcels, job.Files = append(c.parcels, parcel), append(job.Files, parcel.File)
	}
	return job.Check()
}

func (c *cargo) upload(call *call) error {
	for _, parcel := range c.parcels {
		if err := call.weft.Send(call.ctx, parcel); err != nil {
			return err
		}
	}
	return nil
}

func (c *cargo) close() {
	for _, parcel := range c.parcels {
		_ = parcel.Close() // it was only read
	}
}
