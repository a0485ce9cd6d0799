package transport

import (
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
)

// DefaultPort is the first of a controller's ports, unless it is given another.
const DefaultPort = 7400

// Port is one of the consecutive ports that a controller listens on.
type Port int

// The ports, as offsets from the one in a controller's address.
const (
	BusPort Port = iota
	WebPort
	RoutePort
	RaftPort
	HadoopPort
	PagesPort
	ProxyPort // apart from PagesPort, so that applications' pages have another origin
	Ports     = int(iota)
)

func (p Port) String() string {
	return [...]string{"NATS", "HTTPS", "NATS routes", "Raft", "Hadoop RPC", "web pages", "the proxy"}[p]
}

// Number returns the port of a controller whose address ParseAddress has accepted.
func (p Port) Number(address string) int {
	_, text, _ := net.SplitHostPort(address)
	first, _ := strconv.Atoi(text)
	return first + int(p)
}

// At returns where the controller at an address has the port.
func (p Port) At(address string) string {
	return net.JoinHostPort(Host(address), strconv.Itoa(p.Number(address)))
}

// URL returns the root of a port that is for browsers.
func (p Port) URL(address string) string {
	if IsLocal(address) {
		return "http://" + p.At(address)
	}
	return "https://" + p.At(address)
}

// IsLocal reports whether an address is loopback on any machine.
func IsLocal(address string) bool {
	return Host(address) == "localhost" || net.ParseIP(Host(address)).IsLoopback()
}

// Host returns the host of an address.
func Host(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// ParseAddress reads a controller's address, HOST or HOST:PORT, and returns the latter.
func ParseAddress(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), strconv.Itoa(DefaultPort)
	}
	ip := net.ParseIP(host)
	number, err := strconv.Atoi(port)
	if err != nil || number < 1 || number+Ports > math.MaxUint16 || host == "" || ip.IsUnspecified() || ip == nil && strings.ContainsAny(host, ":/@, ") {
		return "", fmt.Errorf("%q is not an address that others can reach; give HOST or HOST:PORT", text)
	}
	return net.JoinHostPort(host, port), nil
}

// ParseAddresses reads addresses that are separated by commas.
func ParseAddresses(text string) (addresses []string, err error) {
	for part := range strings.SplitSeq(text, ",") {
		address, err := ParseAddress(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}
