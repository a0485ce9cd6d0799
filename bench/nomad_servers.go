package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// nomadConfig takes a server's address, its directory, and the address of the first server.
// Heartbeats last an hour, so simulated nodes need send none.
const nomadConfig = `
name      = "%[1]s"
bind_addr = "%[1]s"
data_dir  = "%[2]s"
log_level = "ERROR"
advertise {
  http = "%[1]s"
  rpc  = "%[1]s"
  serf = "%[1]s"
}
limits {
  http_max_conns_per_client = 0
  rpc_max_conns_per_client  = 0
}
server {
  enabled                = true
  bootstrap_expect       = 3
  job_max_count          = 0
  min_heartbeat_ttl      = "1h"
  failover_heartbeat_ttl = "1h"
  client_introduction { enforcement = "none" }
  server_join {
    retry_join     = ["%[3]s"]
    retry_interval = "100ms"
  }
}

disable_update_check = true
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
vault { enabled = false }
client {
  enabled = false
  options = { "fingerprint.denylist" = "env_aws,env_azure,env_digitalocean,env_gce,consul,vault" }
}
`

// nomadServer listens on Nomad's usual ports, at a loopback address of its own.
type nomadServer struct {
	host    string
	process *os.Process
}

func (s nomadServer) httpAddress() string { return s.host + ":4646" }
func (s nomadServer) rpcAddress() string  { return s.host + ":4647" }

func startNomad(l *lab) (servers []nomadServer) {
	hosts := []string{"127.2.0.1", "127.2.0.2", "127.2.0.3"}
	for _, host := range hosts {
		config := l.write(host+".hcl", fmt.Sprintf(nomadConfig, host, filepath.Join(l.dir, host), hosts[0]))
		servers = append(servers, nomadServer{host, l.start(filepath.Join(tools, "nomad/bin/nomad"), "agent", "-config", config).Process})
	}
	return servers
}

// nomadLeader waits until all the servers vote, and one leads with a key to sign identities.
func nomadLeader(l *lab, servers []nomadServer) (leader nomadServer) {
	l.until(func() error {
		var raft struct {
			Servers []struct {
				Address       string
				Leader, Voter bool
			}
		}
		if err := servers[0].call(l.ctx, "GET", "operator/raft/configuration", nil, &raft); err != nil {
			return err
		}
		voters := 0
		for _, peer := range raft.Servers {
			if peer.Voter {
				voters++
			}
			if peer.Leader {
				leader = servers[slices.IndexFunc(servers, func(s nomadServer) bool { return s.rpcAddress() == peer.Address })]
			}
		}
		return reached(voters, len(servers), "voters")
	})
	l.until(func() error {
		var keys []any
		if err := leader.call(l.ctx, "GET", "operator/keyring/keys", nil, &keys); err != nil {
			return err
		}
		return reached(len(keys), 1, "keys")
	})
	return leader
}
