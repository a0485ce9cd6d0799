package dev

import (
	"errors"
	"math/rand/v2"
	"net"
	"slices"

	"github.com/weft/weft/internal/controller"
)

const host = "127.0.0.1"

// These lie below the range that the kernel hands out, so that no outgoing
// connection takes the ports of a controller while it is down, and below those
// of gangs.
const lowestPort, highestPort = 10_000, 20_000

func portsFree(first int) bool {
	for port := first; port < first+controller.Ports; port++ {
		listener, err := net.Listen("tcp", controller.Address{Host: host, Port: port}.String())
		if err != nil || listener.Close() != nil {
			return false
		}
	}
	return true
}

func pickPorts(taken []int) (int, error) {
	for range 1000 {
		port := lowestPort + controller.Ports*rand.IntN((highestPort-lowestPort)/controller.Ports)
		if !slices.Contains(taken, port) && portsFree(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free ports on loopback")
}
