package server

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	dexetcd "github.com/dexidp/dex/storage/etcd"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/agentlab/agentlab/pkg/controlplane"
	"github.com/agentlab/agentlab/pkg/identity"
	"github.com/agentlab/agentlab/pkg/identity/dexserver"
	"github.com/agentlab/agentlab/pkg/lab/embedded"
	"github.com/agentlab/agentlab/pkg/tenancy/model"
)

// dexService runs Dex on the lab's etcd, with its connectors' client secrets
// taken from the lab's Secrets.
type dexService struct {
	*dexserver.Server
	life context.Context
	log  *slog.Logger

	mu      sync.Mutex
	secrets corelisters.SecretNamespaceLister
	wanted  identity.DexConfig
	serving identity.DexConfig
	skipped []string
}

func startDex(ctx context.Context, spec embedded.Spec, certs *certificates, fail func(error)) (*dexService, error) {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil)).With("part", "dex")
	store, err := (&dexetcd.Etcd{Endpoints: []string{controlplane.EtcdEndpoint}, Namespace: "/dex/"}).Open(log)
	if err != nil {
		return nil, fmt.Errorf("opening Dex's storage: %w", err)
	}
	d := &dexService{Server: dexserver.New(store, log), life: ctx, log: log}
	if err := d.configure(spec.Dex); err != nil {
		return nil, err
	}
	for i := range spec.DexListeners {
		listener, err := inherit(embedded.FirstDexFD + i)
		if err != nil {
			return nil, err
		}
		web := &http.Server{Handler: d, TLSConfig: certs.config(), ReadHeaderTimeout: time.Minute}
		go func() { fail(web.ServeTLS(listener, "", "")) }()
	}
	return d, nil
}

func (d *dexService) configure(wanted identity.DexConfig) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.apply(wanted)
}

// refresh reads the Secrets again, and says which connectors do not work.
func (d *dexService) refresh() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.apply(d.wanted); err != nil {
		d.log.Error("cannot use a changed client secret", "err", err)
		return []string{err.Error()}
	}
	return append(d.Warnings(), d.skipped...)
}

func (d *dexService) apply(wanted identity.DexConfig) error {
	next := wanted
	next.Connectors = nil
	var skipped []string
	for _, connector := range wanted.Connectors {
		if name := connector.ClientSecretFrom; name != "" {
			secret := d.clientSecret(name)
			if secret == "" {
				skipped = append(skipped, fmt.Sprintf("%s sign-in is off until its client secret exists: kubectl -n %s create secret generic %s --from-literal=%s=...",
					connector.Name, model.DexNamespace, name, identity.ClientSecretKey))
				continue
			}
			var err error
			if connector.Config, err = withClientSecret(connector.Config, secret); err != nil {
				return err
			}
		}
		next.Connectors = append(next.Connectors, connector)
	}
	if !reflect.DeepEqual(next, d.serving) {
		if err := d.Configure(d.life, next); err != nil {
			return fmt.Errorf("configuring Dex: %w", err)
		}
	}
	d.wanted, d.serving, d.skipped = wanted, next, skipped
	return nil
}

func (d *dexService) clientSecret(name string) string {
	if d.secrets == nil {
		return ""
	}
	secret, err := d.secrets.Get(name)
	if err != nil {
		return ""
	}
	// A Secret made with --from-file usually ends in a newline.
	return strings.TrimSpace(string(secret.Data[identity.ClientSecretKey]))
}

func withClientSecret(config json.RawMessage, secret string) (json.RawMessage, error) {
	var keys map[string]any
	if err := json.Unmarshal(config, &keys); err != nil {
		return nil, err
	}
	keys["clientSecret"] = secret
	return json.Marshal(keys)
}

func (d *dexService) followSecrets(secrets coreinformers.SecretInformer) error {
	d.secrets = secrets.Lister().Secrets(model.DexNamespace)
	changed := func(object any) {
		if name, _ := cache.DeletionHandlingObjectToName(object); name.Namespace == model.DexNamespace {
			d.refresh()
		}
	}
	_, err := secrets.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, object any) { changed(object) },
		DeleteFunc: changed,
	})
	return err
}
