package agent

import (
	"fmt"

	"github.com/weft/weft/resources"
)

// minMaxOutput keeps a stream's segments from being too small to be worth a file.
const minMaxOutput = 64 << 10

// sizeFlag is a number of bytes, written with a unit.
type sizeFlag struct {
	into  *int64
	least int64
}

func newSizeFlag(into *int64, value, least int64) sizeFlag {
	*into = value
	return sizeFlag{into, least}
}

func (f sizeFlag) Type() string { return "size" }

func (f sizeFlag) String() string { return resources.Bytes.Format(*f.into) }

func (f sizeFlag) Set(text string) (err error) {
	if *f.into, err = resources.Bytes.Parse(text); err == nil && *f.into < f.least {
		return fmt.Errorf("it must be at least %s", resources.Bytes.Format(f.least))
	}
	return err
}
