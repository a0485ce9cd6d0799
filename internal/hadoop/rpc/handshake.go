package rpc

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/weft/weft/internal/hadoop/pb"
)

// Long enough for authenticate to wait out an election.
const handshakeTimeout = 30 * time.Second

const tokenMethod = "TOKEN"

// handshake learns who is calling. Its error is the reason to give the client.
func (s *Server[C]) handshake(ctx context.Context, st *stream) (C, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	_ = st.conn.SetReadDeadline(time.Now().Add(handshakeTimeout))

	var nobody C
	nonce := rand.Text()
	answer, err := s.negotiate(st, nonce)
	if err != nil {
		return nobody, err
	}
	d, proof, err := parseAnswer(answer, nonce)
	if err != nil {
		return nobody, InvalidToken.Errorf("%v", err)
	}
	// The challenge offers both kinds, or Java would give up by itself without naming the setting.
	if d.qop != qopPrivate && !isLoopback(st.conn.RemoteAddr()) {
		return nobody, AccessControl.Errorf("Weft requires encryption from clients that are not on loopback; " +
			"set hadoop.rpc.protection to privacy in core-site.xml, or put privacy first in its list")
	}
	caller, password, err := s.authenticate(ctx, d.identifier)
	if err != nil && ctx.Err() != nil {
		return nobody, Standby.Errorf("this server could not check the token in time: %v", err)
	}
	if err != nil {
		return nobody, classOf(err, InvalidToken).Errorf("%v", err)
	}
	d.password = password
	if len(password) == 0 || !hmac.Equal([]byte(proof), []byte(d.clientProof())) {
		return nobody, InvalidToken.Errorf("the token's password is wrong; it may be from another cluster")
	}
	err = st.send(saslReplyHeader(), &pb.Sasl{State: pb.Sasl_SUCCESS.Enum(), Token: []byte(d.serverProof())})
	if d.qop == qopPrivate {
		st.encrypt(d, toServer, toClient, saslReplyHeader())
	}
	return caller, err
}

// negotiate returns the client's answer to a challenge.
func (s *Server[C]) negotiate(st *stream, nonce string) ([]byte, error) {
	opening, err := take(st.in, len(preamble)+1)
	if err != nil {
		return nil, err
	}
	const serviceClass = len(preamble) - 1
	if string(opening[:serviceClass]) != preamble[:serviceClass] {
		return nil, fmt.Errorf("this port speaks Hadoop RPC, version %d", version)
	}
	if opening[len(preamble)] != withSASL {
		return nil, s.awaitContext(st)
	}
	if _, err := receiveSASL(st, pb.Sasl_NEGOTIATE); err != nil {
		return nil, err
	}
	// SIMPLE is listed only so that a client with no suitable token gets far enough to be told so.
	err = st.send(saslReplyHeader(), &pb.Sasl{State: pb.Sasl_NEGOTIATE.Enum(), Choices: []*pb.Sasl_Choice{
		{Method: new(tokenMethod), Mechanism: new("DIGEST-MD5"), Protocol: new(""), ServerId: new(realm), Challenge: challenge(nonce)},
		{Method: new("SIMPLE"), Mechanism: new("")},
	}})
	if err != nil {
		return nil, err
	}
	chosen, err := receiveSASL(st, pb.Sasl_INITIATE)
	if err != nil {
		return nil, err
	}
	if len(chosen.Choices) != 1 || chosen.Choices[0].GetMethod() != tokenMethod {
		return nil, s.awaitContext(st)
	}
	return chosen.Token, nil
}

// awaitContext returns the refusal for a client without a token, once that client is listening.
func (s *Server[C]) awaitContext(st *stream) error {
	if _, err := st.receive(maxHandshakeFrame); err != nil {
		return err
	}
	return AccessControl.Errorf("%s", s.noToken)
}

func receiveSASL(st *stream, want pb.Sasl_State) (*pb.Sasl, error) {
	var header pb.CallHeader
	var message pb.Sasl
	if _, err := st.receive(maxHandshakeFrame, &header, &message); err != nil {
		return nil, err
	}
	if header.GetCallId() != saslID || message.GetState() != want {
		return nil, errors.New("expected SASL " + want.String())
	}
	return &message, nil
}

func isLoopback(peer net.Addr) bool {
	tcp, ok := peer.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}
