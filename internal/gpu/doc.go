// Package gpu finds a node's NVIDIA cards and checks their health. It runs
// nvidia-smi, so it needs no cgo, and a driver that hangs cannot hang the caller.
//
// # Indexes
//
// An Index is nvidia-smi's, which follows the PCI bus. CUDA agrees if
// CUDA_DEVICE_ORDER is PCI_BUS_ID and every earlier card answers: it skips one
// that is lost or waits for a reset, and numbers the rest without a gap. So the
// cards after such a one have a Fault too, or their work would land on another.
//
// # Faults
//
//	not answering   it is missing from the list, or a reading failed
//	needs reset     the driver asks for a reset, a reboot or a drain
//	ECC errors      uncorrected ones since the driver was loaded or the card reset
//	MIG mode is on  it cannot be used as a whole card
//	index           it has moved, or an earlier card is lost or needs a reset
//
// A reading that the card or the driver does not support is no fault.
package gpu
