package nodemanager

import (
	"encoding/binary"

	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/rpc"
)

const (
	// shuffleService is the only one of YARN's auxiliary services that a node has.
	shuffleService = "mapreduce_shuffle"
	maxKeyBytes    = 1024

	invalidService rpc.Class = "org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException"
)

func (m *Manager) shuffleMetadata() []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(portOf(m.shuffle)))
}

// shuffleKey checks a context's service data, and returns the key in it, if there is one.
func shuffleKey(launch *pb.LaunchContext) (key []byte, err error) {
	for _, data := range launch.GetServiceData() {
		if data.GetKey() != shuffleService {
			return nil, invalidService.Errorf("the auxiliary service %.80q does not exist; Weft's nodes have only %s", data.GetKey(), shuffleService)
		}
		token, err := credentials.ParseToken(data.GetValue())
		if err != nil {
			return nil, invalidService.Errorf("the data for %s is not a token: %v", shuffleService, err)
		}
		if key = token.GetPassword(); len(key) > maxKeyBytes {
			return nil, invalidService.Errorf("the key for %s has %d bytes, above the limit of %d", shuffleService, len(key), maxKeyBytes)
		}
	}
	return key, nil
}
