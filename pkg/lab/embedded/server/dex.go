package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	dexetcd "github.com/dexidp/dex/storage/etcd"

	"github.com/agentlab/agentlab/pkg/controlplane"
	"github.com/agentlab/agentlab/pkg/identity/dexserver"
	"github.com/agentlab/agentlab/pkg/lab/embedded"
	"github.com/agentlab/agentlab/pkg/tenancy/model"
)

// startDex runs Dex on the lab's etcd.
func startDex(ctx context.Context, spec embedded.Spec, certs *certificates, fail func(error)) (*dexserver.WithSecrets, error) {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil)).With("part", "dex")
	store, err := (&dexetcd.Etcd{Endpoints: []string{controlplane.EtcdEndpoint}, Namespace: "/dex/"}).Open(log)
	if err != nil {
		return nil, fmt.Errorf("opening Dex's storage: %w", err)
	}
	dex := dexserver.NewWithSecrets(ctx, dexserver.New(store, log), model.DexNamespace)
	if err := dex.Want(spec.Dex); err != nil {
		return nil, err
	}
	for i := range spec.DexListeners {
		listener, err := inherit(embedded.FirstDexFD + i)
		if err != nil {
			return nil, err
		}
		web := &http.Server{Handler: dex, TLSConfig: certs.config(), ReadHeaderTimeout: time.Minute}
		go func() { fail(web.ServeTLS(listener, "", "")) }()
	}
	return dex, nil
}
