// Command weft is the command line of a Weft cluster.
package main

import (
	"github.com/weft/weft/internal/cli"
	"github.com/weft/weft/internal/program"
)

func main() { program.Main(cli.Command()) }
