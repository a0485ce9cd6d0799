package client

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/resources"
)

// With these, most programs import only this package.

type (
	// AppID identifies an application.
	AppID = events.AppID
	// ContainerID identifies a container.
	ContainerID = events.ContainerID
	// Job describes an application.
	Job = events.Job
	// File is something that a job ships.
	File = events.File
	// Stage is a set of tasks that run the same command.
	Stage = events.Stage
	// Request asks for containers of one size.
	Request = events.Request
	// Where says which nodes a request may use, and which it would rather.
	Where = events.Where
	// Place is a node, a host or a rack.
	Place = events.Place
	// Match passes a node whose attribute has one of some values.
	Match = events.Match
	// Command is what a container runs.
	Command = events.Command
	// Amounts is a size as people write it.
	Amounts = resources.Amounts
	// AppInfo describes an application.
	AppInfo = events.AppInfo
	// ContainerInfo describes a container.
	ContainerInfo = events.ContainerInfo
	// NodeInfo describes a node.
	NodeInfo = events.NodeInfo
	// Ask sets how many more containers a master wants under an id.
	Ask = events.Ask
	// Start runs a command in granted containers.
	Start = events.Start
	// Completion announces the end of a container.
	Completion = events.Completion
)
