// Command nodeagent offers a machine to a cluster and runs its containers.
package main

import (
	"github.com/weft/weft/internal/agent"
	"github.com/weft/weft/internal/program"
)

func main() { program.Main(agent.Command()) }
