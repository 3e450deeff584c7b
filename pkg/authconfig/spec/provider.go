package spec

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agentlab/agentlab/pkg/authconfig/internal/strictjson"
)

// IdentityProvider is an issuer that many AuthConfigs share, by naming it in
// a jwt identifier's idpRef.
type IdentityProvider struct {
	// IssuerURL, JWKSURL and TrustedCAs replace the identifier's own.
	IssuerURL  string `json:"issuerUrl"`
	JWKSURL    string `json:"jwksUrl,omitempty"`
	TrustedCAs string `json:"trustedCAs,omitempty"`
	// Audiences are required as well as the identifier's own.
	Audiences []string `json:"audiences,omitempty"`
}

// UnmarshalJSON refuses unknown keys, as AuthConfig's does.
func (p *IdentityProvider) UnmarshalJSON(data []byte) error {
	type identityProvider IdentityProvider
	return strictjson.Unmarshal(data, (*identityProvider)(p))
}

// WithProviders returns a copy of c in which each idpRef has given way to the
// settings of the provider that find returns for it.
func (c *AuthConfig) WithProviders(find func(name string) (*IdentityProvider, error)) (*AuthConfig, error) {
	resolved := *c
	resolved.Identifiers = slices.Clone(c.Identifiers)
	for i, module := range c.Identifiers {
		ref, ok := module.Config["idpRef"]
		if !ok {
			continue
		}
		name, _ := ref.(string)
		if name == "" {
			return nil, fmt.Errorf("identifier %q: idpRef must be the name of an IdentityProvider", module.Name)
		}
		provider, err := find(name)
		if err == nil {
			resolved.Identifiers[i].Config, err = provider.over(module.Config)
		}
		if err != nil {
			return nil, fmt.Errorf("identifier %q: idpRef %q: %w", module.Name, name, err)
		}
	}
	return &resolved, nil
}

func (p *IdentityProvider) over(own map[string]any) (map[string]any, error) {
	if p.IssuerURL == "" {
		return nil, fmt.Errorf("the IdentityProvider has no issuerUrl")
	}
	config := maps.Clone(own)
	delete(config, "idpRef")
	for key, value := range map[string]string{"issuerUrl": p.IssuerURL, "jwksUrl": p.JWKSURL, "trustedCAs": p.TrustedCAs} {
		if value != "" {
			config[key] = value
		}
	}

	var audiences []any
	switch listed := own["audiences"].(type) {
	case nil:
	case []any:
		audiences = slices.Clone(listed)
	case []string:
		for _, audience := range listed {
			audiences = append(audiences, audience)
		}
	default:
		return nil, fmt.Errorf("audiences must be a list")
	}
	for _, audience := range p.Audiences {
		if !slices.Contains(audiences, any(audience)) {
			audiences = append(audiences, audience)
		}
	}
	if len(audiences) > 0 {
		config["audiences"] = audiences
	}
	return config, nil
}
