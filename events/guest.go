package events

import "cmp"

// Guest marks an application whose master speaks another manager's protocol,
// through an adapter. It gives each container's command straight to the
// container's node, and must call Finish to succeed.
type Guest struct {
	Type     string
	Tags     []string
	Settings map[string]string // the adapter's own
	Launch   []byte            // tells a node's adapter how to start the master; the leader seals it
}

const maxTags = 64

func (g *Guest) check() error {
	if g == nil {
		return nil
	}
	err := cmp.Or(checkText("the type", g.Type, MaxName), checkLength("tags", len(g.Tags), maxTags), checkAttributes(g.Settings))
	for _, tag := range g.Tags {
		err = cmp.Or(err, checkText("a tag", tag, MaxName))
	}
	return err
}

// GuestLaunch is what a node's adapter needs in place of a Command.
type GuestLaunch struct {
	Attempt            int
	Created, Submitted WallTime // the cluster, and the application
	Master             []byte   // Guest.Launch, opened on the way out; empty for other containers
	Password           []byte   // the master's; added on the way out
}

// ReserveApp sets an id aside for a day, for the caller to Submit under.
type ReserveApp struct{ unchecked }

// Announcement is what a master has said of itself.
type Announcement struct {
	Session  uint64 // its own choice; see Update.Session
	Host     string
	Port     int
	URL      string // of its pages
	Progress int    // in percent
	Finished bool   // it has called Finish
}

func (a *Announcement) check() error {
	if a == nil {
		return nil
	}
	return cmp.Or(checkText("the host", a.Host, MaxName), checkText("the URL", a.URL, MaxMessage), checkRange("the progress", a.Progress, 0, 100))
}

// Relay is a node's word that a guest's master has started or stopped one of its
// containers there. A start is followed by an Assignment that lists the container.
type Relay struct {
	unchecked
	App       AppID
	Attempt   int
	Container ContainerID
	Stop      bool
}

// GetPassword returns the sender's Password.
type GetPassword struct{ unchecked }

// Password is a secret that a node shares with the controllers, from which its
// adapter checks the tokens that they give to masters.
type Password struct {
	Secret  []byte
	Created WallTime // the cluster
}

// ListHosted returns a Hosted.
type ListHosted struct {
	unchecked
	Apps       []AppID
	Containers []ContainerID
}

// Hosted tells a node what has become of things that it has.
type Hosted struct {
	Ended      []AppID         // of those asked about; they have no containers left
	Containers []ContainerInfo // those that are kept, and are on that node
}
