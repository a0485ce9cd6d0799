// Command controller runs one of a cluster's controllers.
package main

import (
	"github.com/weft/weft/internal/controller"
	"github.com/weft/weft/internal/program"
)

func main() { program.Main(controller.Command()) }
