package configstream

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agentlab/agentlab/pkg/authconfig/spec"
	"github.com/agentlab/agentlab/pkg/configstream/wire"
)

// Snapshot is one state of a configuration. Nothing can change it.
type Snapshot struct {
	// Version rises with each change, and starts again from 1 when the server
	// does. To tell snapshots apart, compare their digests.
	Version uint64

	spec      []byte
	withdrawn bool
}

// Withdrawn reports that the configuration does not exist, because it was
// deleted or has yet to be made, or that Follow was refused it. A gateway
// should then allow nothing.
func (s Snapshot) Withdrawn() bool { return s.withdrawn }

// Config decodes a copy of the configuration, which the caller owns.
func (s Snapshot) Config() (*spec.AuthConfig, error) {
	if s.withdrawn {
		return nil, errors.New("the AuthConfig does not exist")
	}
	cfg := new(spec.AuthConfig)
	if err := json.Unmarshal(s.spec, cfg); err != nil {
		return nil, fmt.Errorf("version %d: %w", s.Version, err)
	}
	return cfg, nil
}

// JSON returns a copy of the configuration as it travels.
func (s Snapshot) JSON() []byte { return bytes.Clone(s.spec) }

// Digest names the content. It is the same on every replica and after a
// restart, and empty for a withdrawn snapshot.
func (s Snapshot) Digest() string {
	if s.withdrawn {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(s.spec))
}

func (s Snapshot) sameContent(other Snapshot) bool {
	return s.withdrawn == other.withdrawn && bytes.Equal(s.spec, other.spec)
}

func (s Snapshot) revision() *wire.Revision {
	return &wire.Revision{Version: s.Version, Digest: s.Digest()}
}
