package nodemanager

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/google/renameio/v2"
)

// The ports that are tried when none is given.
const (
	firstPort = 7410
	lastPort  = 7999 // HDFS and YARN have theirs just above
)

// listen takes two ports in a row, and remembers them in a file: running
// reducers know the old ones.
func listen(host string, port int, memory string) (first, second net.Listener, err error) {
	if !net.ParseIP(host).IsLoopback() {
		host = ""
	}
	if port != 0 {
		first, second, err = listenPair(host, port)
	} else {
		text, _ := os.ReadFile(memory) // then there is none to prefer
		last, _ := strconv.Atoi(string(text))
		first, second, err = choosePair(host, last)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("taking two ports for Hadoop: %w; choose others with --hadoop-port", err)
	}
	if err := renameio.WriteFile(memory, []byte(strconv.Itoa(portOf(first))), privateFile); err != nil {
		slog.Warn("remembering the ports for Hadoop", "error", err) // a full disk must not keep the agent down
	}
	return first, second, nil
}

func choosePair(host string, last int) (first, second net.Listener, err error) {
	if last != 0 {
		if first, second, err = listenPair(host, last); err == nil {
			return first, second, nil
		}
		slog.Warn("moving to other ports for Hadoop", "error", err)
	}
	for port := firstPort; port < lastPort; port += 2 {
		if first, second, err = listenPair(host, port); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return first, second, err
}

func listenPair(host string, port int) (first, second net.Listener, err error) {
	if first, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port))); err != nil {
		return nil, nil, err
	}
	if second, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port+1))); err != nil {
		return nil, nil, errors.Join(err, first.Close())
	}
	return first, second, nil
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }
