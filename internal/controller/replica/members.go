package replica

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/weft/weft/events"
)

// Member is a controller in the Raft group.
type Member struct {
	events.Identity
	Address string
	Voter   bool

	listed string
}

// label is a member's Raft id and address alike. It has the generation, so that
// a newcomer with an old name or address is never taken for one that has voted.
func (m Member) label() string {
	return cmp.Or(m.listed, fmt.Sprintf("%s/%d/%s", m.Name, m.Generation, m.Address))
}

func (m Member) server() raft.Server {
	return raft.Server{ID: raft.ServerID(m.label()), Address: raft.ServerAddress(m.label())}
}

func (c *Config) member(label string) Member {
	name, rest, _ := strings.Cut(label, "/")
	number, address, _ := strings.Cut(rest, "/")
	generation, _ := strconv.ParseUint(number, 10, 64) // label wrote it
	id := events.Identity{Role: events.RoleController, Name: name, Generation: generation}
	return Member{Identity: id, Address: cmp.Or(c.Moved[name], address), listed: label}
}

// Members returns the group as this replica last heard of it, in order of name.
func (r *Replica) Members() (members []Member) {
	for _, server := range r.raft.GetConfiguration().Configuration().Servers {
		member := r.config.member(string(server.ID))
		member.Voter = server.Suffrage == raft.Voter
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.listed, b.listed) })
	return members
}

// Voters returns the members that vote.
func (r *Replica) Voters() []Member {
	return slices.DeleteFunc(r.Members(), func(m Member) bool { return !m.Voter })
}

// Member finds a controller in the group.
func (r *Replica) Member(id events.Identity) (Member, bool) {
	members := r.Members()
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Identity == id }); i >= 0 {
		return members[i], true
	}
	return Member{}, false
}

// Add has the leader send its log to a member, and count its vote if it is a Voter.
func (r *Replica) Add(ctx context.Context, m Member) error {
	add := r.raft.AddNonvoter
	if m.Voter {
		add = r.raft.AddVoter
	}
	return await(ctx, add(m.server().ID, m.server().Address, 0, 0))
}

// Remove takes a member out of the group.
func (r *Replica) Remove(ctx context.Context, m Member) error {
	return await(ctx, r.raft.RemoveServer(m.server().ID, 0, 0))
}

// HandOver has a voter stand for election at once. Raft gives up after an election timeout.
func (r *Replica) HandOver(to Member) error {
	return r.raft.LeadershipTransferToServer(to.server().ID, to.server().Address).Error()
}

// Term returns the number that each election raises.
func (r *Replica) Term() uint64 { return r.raft.CurrentTerm() }
