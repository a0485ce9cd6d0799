package gpu

import (
	"context"
	"fmt"
	"slices"
)

// Device is one card.
type Device struct {
	Index int
	UUID  string
	// Model is a short name of letters and digits, such as H100 or RTX4090.
	Model string
	// Product is the driver's full name for it.
	Product string
	// MemoryMiB is zero if the card has no memory of its own, or does not say.
	MemoryMiB int64
	// Fault says why the card must not get work, and is empty if it may.
	Fault string
}

// Detect lists the devices in PCI order. A card that has fallen off the bus may
// be left out, so an Index need not be a position in the list. No nvidia-smi,
// or no devices, is (nil, nil); an nvidia-smi without its driver is an error.
// It returns within 30 seconds even if the driver hangs.
func Detect(ctx context.Context) ([]Device, error) {
	rows, err := query(ctx)
	return devicesOf(rows), err
}

// Recheck returns a copy of known with each Fault brought up to date. If
// nvidia-smi fails altogether, or ctx ends first, every card has one.
func Recheck(ctx context.Context, known []Device) []Device {
	if len(known) == 0 {
		return nil
	}
	current, err := Detect(ctx)
	checked := slices.Clone(known)
	for i := range checked {
		card := &checked[i]
		at := slices.IndexFunc(current, func(d Device) bool { return d.UUID == card.UUID })
		switch {
		case err != nil:
			card.Fault = notAnswering + ": " + err.Error()
		case at < 0:
			card.Fault = notAnswering + ": nvidia-smi no longer lists it"
		case current[at].Index != card.Index:
			card.Fault = fmt.Sprintf("its index has changed from %d to %d", card.Index, current[at].Index)
		default:
			card.Fault = current[at].Fault
		}
	}
	return checked
}

// devicesOf takes rows in order of index.
func devicesOf(rows []row) (devices []Device) {
	numbered := 0 // how many cards CUDA is sure to number as nvidia-smi does
	for _, r := range rows {
		d := r.device()
		if d.Index == numbered && r.outage() == "" {
			numbered++
		} else if d.Fault == "" {
			d.Fault = fmt.Sprintf("its index cannot be trusted while card %d is out of service", numbered)
		}
		devices = append(devices, d)
	}
	return devices
}
