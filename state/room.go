package state

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

const wholeDevice = resources.Thousandths

// devices holds the thousandths in use of each of a node's GPUs.
type devices [events.MaxDevices]int16

// Room is what a node has for more containers.
type Room struct {
	// Free has in its GPU slot the most that one container could get: the idle
	// devices, or else the largest share. So a size that fits Free can be placed.
	Free    resources.Vector
	Slots   int
	Devices []int16 // the thousandths free on each GPU
	Faulty  uint64
}

// Room returns a copy of a node's room. A node that takes no new work has none.
func (s *State) Room(id events.NodeID) Room {
	if node := s.nodes.Get(id); node == nil || !node.Open() {
		return Room{}
	}
	return s.RoomIfOpen(id)
}

// RoomIfOpen returns the room that a node would have if it took work.
func (s *State) RoomIfOpen(id events.NodeID) Room {
	node, load := s.nodes.Get(id), s.loads.Get(id)
	room := Room{Free: load.Free, Slots: events.MaxContainersPerNode - load.Live.Len, Faulty: node.Faulty}
	if !node.Active() {
		must(room.Free.Add(&node.Declared))
	}
	if count := node.Declared[resources.GPU] / wholeDevice; count > 0 {
		room.Devices = make([]int16, count)
		for i := range room.Devices {
			room.Devices[i] = wholeDevice - s.gpus.Get(id)[i]
		}
		room.recount()
	}
	return room
}

// EmptyRoom returns the room of a node with no containers and no faults.
func EmptyRoom(node *Node) Room {
	devices := slices.Repeat([]int16{wholeDevice}, int(node.Declared[resources.GPU]/wholeDevice))
	return Room{Free: node.Declared, Slots: events.MaxContainersPerNode, Devices: devices}
}

// Usable returns the thousandths of a device that can be given out.
func (r *Room) Usable(device int) int16 {
	if r.Faulty&(1<<device) != 0 {
		return 0
	}
	return r.Devices[device]
}

func (r *Room) recount() {
	var idle, largest int64
	for i := range r.Devices {
		if largest = max(largest, int64(r.Usable(i))); r.Usable(i) == wholeDevice {
			idle += wholeDevice
		}
	}
	r.Free[resources.GPU] = max(idle, largest)
}

// perDevice returns how many devices a size takes, and how much of each.
func perDevice(size *resources.Vector) (count int, share int16) {
	amount := size[resources.GPU]
	return int((amount + wholeDevice - 1) / wholeDevice), int16(min(amount, wholeDevice))
}

// Holds reports whether a size fits, on exactly the devices in a mask.
func (r *Room) Holds(size *resources.Vector, mask uint64) bool {
	count, share := perDevice(size)
	holds := r.Slots > 0 && size.Fits(&r.Free) && bits.OnesCount64(mask) == count && bits.Len64(mask) <= len(r.Devices)
	for ; holds && mask != 0; mask &= mask - 1 {
		holds = r.Usable(bits.TrailingZeros64(mask)) >= share
	}
	return holds
}

// Tightest returns the fullest devices that hold a size which fits.
func (r *Room) Tightest(size *resources.Vector) (mask uint64) {
	count, share := perDevice(size)
	for range count {
		best := -1
		for i := range r.Devices {
			if mask&(1<<i) == 0 && r.Usable(i) >= share && (best < 0 || r.Devices[i] < r.Devices[best]) {
				best = i
			}
		}
		mask |= 1 << best
	}
	return mask
}

// Take takes the room of one container.
func (r *Room) Take(size *resources.Vector, mask uint64) {
	must(r.Free.Sub(size))
	r.adjust(size, mask, -1)
}

// Give gives back the room of one container.
func (r *Room) Give(size *resources.Vector, mask uint64) {
	must(r.Free.Add(size))
	r.adjust(size, mask, +1)
}

func (r *Room) adjust(size *resources.Vector, mask uint64, sign int16) {
	if r.Slots += int(sign); mask != 0 {
		addShares(r.Devices, size, mask, sign)
		r.recount()
	}
}

// addShares skips devices that a node no longer has.
func addShares(to []int16, size *resources.Vector, mask uint64, sign int16) {
	_, share := perDevice(size)
	for ; mask != 0 && bits.TrailingZeros64(mask) < len(to); mask &= mask - 1 {
		to[bits.TrailingZeros64(mask)] += sign * share
	}
}

// Fill takes as many containers of a size as fit, up to a limit, and says how many.
func (r *Room) Fill(size *resources.Vector, limit int) (count int) {
	for ; count < limit && r.Slots > 0 && size.Fits(&r.Free); count++ {
		r.Take(size, r.Tightest(size))
	}
	return count
}

// Copy returns a room that shares nothing with r.
func (r Room) Copy() Room {
	r.Devices = slices.Clone(r.Devices)
	return r
}

// HasGPUs reports whether any node has ever offered one.
func (s *State) HasGPUs() bool { return s.gpus.Len() > 0 }

// DeviceUse returns the thousandths in use of each of a node's GPUs.
func (s *State) DeviceUse(id events.NodeID) []int16 {
	if used := s.gpus.Get(id); used != nil {
		return used[:s.nodes.Get(id).Declared[resources.GPU]/wholeDevice]
	}
	return nil
}
