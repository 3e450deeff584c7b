package dexserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"

	dex "github.com/dexidp/dex/server"
	"github.com/dexidp/dex/storage"

	"github.com/agentlab/agentlab/pkg/identity"
)

// withStatic lays the configured clients, people and connectors over store.
func withStatic(store storage.Storage, config identity.DexConfig, log *slog.Logger) (storage.Storage, error) {
	var clients []storage.Client
	for _, c := range config.StaticClients {
		clients = append(clients, storage.Client{
			ID: c.ID, Name: c.Name, Secret: c.Secret, Public: c.Public, RedirectURIs: c.RedirectURIs, TrustedPeers: c.TrustedPeers,
		})
	}
	var passwords []storage.Password
	for _, p := range config.StaticPasswords {
		passwords = append(passwords, storage.Password{
			Email: p.Email, Hash: []byte(p.Hash), Username: p.Username, Name: p.Name,
			PreferredUsername: p.PreferredUsername, UserID: p.UserID, Groups: p.Groups,
		})
	}
	var connectors []storage.Connector
	if config.EnablePasswordDB {
		connectors = append(connectors, storage.Connector{ID: dex.LocalConnector, Type: dex.LocalConnector, Name: "Email"})
	}
	for _, c := range config.Connectors {
		if err := checkConnector(c); err != nil {
			return nil, fmt.Errorf("connector %s: %w", c.ID, err)
		}
		connectors = append(connectors, storage.Connector{ID: c.ID, Type: c.Type, Name: c.Name, Config: c.Config})
	}
	store = storage.WithStaticClients(store, clients)
	store = storage.WithStaticPasswords(store, passwords, log)
	return storage.WithStaticConnectors(store, connectors), nil
}

// checkConnector refuses a key that Dex would ignore: a mistyped filter or
// allow-list would otherwise let everybody in.
func checkConnector(connector identity.DexConnector) error {
	empty, ok := dex.ConnectorsConfig[connector.Type]
	if !ok {
		return fmt.Errorf("unknown type %q", connector.Type)
	}
	if len(connector.Config) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(connector.Config))
	decoder.DisallowUnknownFields()
	return decoder.Decode(empty())
}
