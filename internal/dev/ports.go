package dev

import (
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/controller"
	"github.com/weft/weft/transport"
)

const host = "127.0.0.1"

// These lie below the range that the kernel hands out, so that no outgoing
// connection takes the ports of a controller while it is down, and below those
// of gangs.
const lowestPort, highestPort = 10_000, 20_000

func address(port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func portsFree(first int) bool { return controller.Place{Address: address(first)}.CheckPorts() == nil }

func pickPorts(taken []int) (int, error) {
	for range 1000 {
		port := lowestPort + transport.Ports*rand.IntN((highestPort-lowestPort)/transport.Ports)
		if !slices.Contains(taken, port) && portsFree(port) {
			return port, nil
		}
	}
	return 0, errors.New("found no free ports on loopback")
}
