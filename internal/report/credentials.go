package report

import (
	"github.com/weft/weft/events"
	"github.com/weft/weft/state"
)

func credentials(view *state.State, now events.Stamp, q *events.ListCredentials) events.Page[events.CredentialInfo] {
	var all []events.CredentialInfo
	for party := range view.Parties.All() {
		info := events.CredentialInfo{Role: party.Identity.Role, Name: party.Identity.Name, State: "joined", Groups: party.Groups}
		if party.Revoked != 0 {
			info.State = "revoked"
		}
		all = append(all, info)
	}
	for token := range view.Tokens.All() {
		if token.UsedBy == "" && !token.Expired(now) {
			all = append(all, events.CredentialInfo{
				Role: token.Role, Name: token.Name, State: "invited", Groups: token.Groups, Token: token.Digest[:events.TokenIDLength], Expires: token.Until,
			})
		}
	}
	return page(numbered(all, q.After), func(_ uint64, info events.CredentialInfo) (events.CredentialInfo, int) {
		return info, len(events.Encode(&info))
	})
}
