package rpc

import (
	"bufio"
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/hadoop/pb"
)

// The directions, as RFC 2831 spells them when it derives keys.
const (
	toServer = "client-to-server"
	toClient = "server-to-client"
)

const (
	macSize     = 10
	trailerSize = 6

	// Java wraps a large frame whole.
	maxWrappedFrame = maxFrame + 1<<10
)

// There is one error for every fault, so that it tells nothing about the plain text.
var errBadSeal = errors.New("an encrypted message is damaged or out of order")

// encrypt makes all later frames travel inside SASL messages, which go out under the given header.
func (s *stream) encrypt(d *digest, reading, writing string, header proto.Message) {
	s.in = bufio.NewReaderSize(&unwrapper{in: s.in, seal: newSeal(d, reading, cipher.NewCBCDecrypter)}, bufferSize)
	s.out = &wrapper{out: s.out, header: header, seal: newSeal(d, writing, cipher.NewCBCEncrypter)}
}

type wrapper struct {
	out    io.Writer
	header proto.Message
	seal   *seal
}

func (w *wrapper) Write(plain []byte) (int, error) {
	b, err := encodeFrame(w.header, &pb.Sasl{State: pb.Sasl_WRAP.Enum(), Token: w.seal.wrap(plain)})
	if err == nil {
		_, err = w.out.Write(b)
	}
	if err != nil {
		return 0, err
	}
	return len(plain), nil
}

// An unwrapper yields a stream, since a message may hold several frames or part of one.
type unwrapper struct {
	in    *bufio.Reader
	seal  *seal
	plain []byte
}

func (u *unwrapper) Read(p []byte) (int, error) {
	if len(u.plain) == 0 {
		f, err := readFrame(u.in, maxWrappedFrame)
		if err != nil {
			return 0, err
		}
		var message pb.Sasl
		if f.decode(&pb.Empty{}, &message) != nil || message.GetState() != pb.Sasl_WRAP {
			return 0, errBadSeal
		}
		if u.plain, err = u.seal.unwrap(message.Token); err != nil {
			return 0, err
		}
	}
	n := copy(p, u.plain)
	u.plain = u.plain[n:]
	return n, nil
}

// A seal protects one direction. Its cipher's chain and its sequence run on from message to message.
type seal struct {
	cbc      cipher.BlockMode
	mac      hash.Hash
	sequence uint32
}

func newSeal(d *digest, direction string, mode func(cipher.Block, []byte) cipher.BlockMode) *seal {
	session := d.sessionKey()
	sealing := md5f("%sDigest H(A1) to %s sealing key magic constant", session, direction)
	signing := md5f("%sDigest session key to %s signing key magic constant", session, direction)
	first, second := desKey(sealing[:7]), desKey(sealing[7:14])
	block, _ := des.NewTripleDESCipher(slices.Concat(first, second, first)) // Only a wrong length fails.
	return &seal{cbc: mode(block, sealing[8:]), mac: hmac.New(md5.New, signing)}
}

// desKey spreads 56 bits over eight bytes, leaving out the parity bits that DES ignores.
func desKey(seven []byte) []byte {
	bits := binary.BigEndian.Uint64(append([]byte{0}, seven...))
	key := make([]byte, 8)
	for i := range key {
		key[i] = byte(bits>>(49-7*i)) << 1
	}
	return key
}

// sign returns the next message's MAC, and the trailer that follows it in clear.
func (s *seal) sign(plain []byte) (mac, trailer []byte) {
	trailer = binary.BigEndian.AppendUint32([]byte{0, 1}, s.sequence)
	s.sequence++
	s.mac.Reset()
	s.mac.Write(trailer[2:])
	s.mac.Write(plain)
	return s.mac.Sum(nil)[:macSize], trailer
}

func padding(n int) []byte { return bytes.Repeat([]byte{byte(n)}, n) }

func (s *seal) wrap(plain []byte) []byte {
	mac, trailer := s.sign(plain)
	message := slices.Concat(plain, padding(des.BlockSize-(len(plain)+macSize)%des.BlockSize), mac, trailer)
	sealed := message[:len(message)-trailerSize]
	s.cbc.CryptBlocks(sealed, sealed)
	return message
}

// unwrap decrypts in place.
func (s *seal) unwrap(message []byte) ([]byte, error) {
	size := len(message) - trailerSize
	if size <= macSize || size%des.BlockSize != 0 {
		return nil, errBadSeal
	}
	s.cbc.CryptBlocks(message[:size], message[:size])
	padded := message[:size-macSize]
	// A wrong pad length is caught by the same comparison as a wrong MAC.
	pad := min(max(int(padded[len(padded)-1]), 1), des.BlockSize, len(padded))
	plain := padded[:len(padded)-pad]
	mac, trailer := s.sign(plain)
	if !hmac.Equal(message[len(plain):], slices.Concat(padding(pad), mac, trailer)) {
		return nil, errBadSeal
	}
	return plain, nil
}
