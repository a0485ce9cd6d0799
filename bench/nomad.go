package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

var nomadFillTime = flag.Duration("nomad-fill", 7*time.Minute, "the longest `time` to spend filling Nomad before its failover")

func init() {
	trials["nomad"] = func(l *lab) {
		servers := startNomad(l)
		leader := nomadLeader(l, servers)
		check(leader.registerNodes())
		live := fillNomad(l, leader)
		for _, server := range servers {
			server.awaitLive(l, live) // a follower that lags would slow the failover
		}
		leader = nomadLeader(l, servers) // the load may have moved it
		survivors := slices.DeleteFunc(servers, func(s nomadServer) bool { return s == leader })
		took := timeNomadFailover(l, leader, survivors)
		l.record(failoverNomad, fmt.Sprintf("Nomad with %s live", humanize.Comma(int64(live))), milliseconds(took))
	}
}

// fillNomad returns how many allocations it has placed.
func fillNomad(l *lab, leader nomadServer) (live int) {
	const jobSize = 1000
	for began := time.Now(); live < containerCount && time.Since(began) < *nomadFillTime; live += jobSize {
		must(leader.submit(l.ctx, fmt.Sprint("fill-", live), jobSize))
		leader.awaitLive(l, live) // all but the newest job, which keeps the schedulers busy
	}
	leader.awaitLive(l, live)
	return live
}

// timeNomadFailover keeps submitting jobs, since a server with no leader sleeps before it retries one.
func timeNomadFailover(l *lab, leader nomadServer, survivors []nomadServer) time.Duration {
	ctx, stop := context.WithCancel(l.ctx)
	defer stop()
	placed := make(chan time.Duration)
	began := time.Now()
	check(leader.process.Kill())
	for i, tick := 0, time.Tick(25*time.Millisecond); ; i++ {
		go func() {
			if survivors[i%len(survivors)].place(ctx, fmt.Sprint("probe-", i)) == nil {
				select {
				case placed <- time.Since(began):
				case <-ctx.Done():
				}
			}
		}()
		select {
		case took := <-placed:
			return took
		case <-ctx.Done():
			panic("nothing was placed after the failover")
		case <-tick:
		}
	}
}
