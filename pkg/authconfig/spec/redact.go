package spec

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Redactor hides the secrets in a spec. One Redactor gives a secret the same
// placeholder each time, so a diff shows that a secret changed. Its key is
// random, so the placeholder is no help in guessing the secret.
type Redactor struct{ key string }

// NewRedactor returns a Redactor with a new key.
func NewRedactor() Redactor { return Redactor{key: rand.Text()} }

// Redact returns a copy of decoded JSON with its secrets replaced. It goes by
// the names of keys and not by our types, since another server's snapshot may
// hold modules that we do not know.
func (r Redactor) Redact(value any) any { return r.walk(value, "", false) }

func (r Redactor) walk(value any, key string, secret bool) any {
	switch value := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, member := range value {
			if strings.EqualFold(key, "static") { // The names are API keys.
				out[r.placeholder(name)] = r.walk(member, "", secret)
			} else {
				out[name] = r.walk(member, name, secret || namesSecret(name))
			}
		}
		return out
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = r.walk(item, key, secret)
		}
		return out
	case nil, bool:
		return value
	}
	if secret || strings.EqualFold(key, "static") {
		return r.placeholder(fmt.Sprint(value))
	}
	if text, ok := value.(string); ok && strings.Contains(text, "@") {
		if address, err := url.Parse(text); err == nil && address.User != nil {
			address.User = url.User("hidden")
			return address.String()
		}
	}
	return value
}

func (r Redactor) placeholder(secret string) string {
	mac := hmac.New(sha256.New, []byte(r.key))
	mac.Write([]byte(secret))
	return fmt.Sprintf("<hidden %x>", mac.Sum(nil)[:6])
}

// namesSecret knows a setting or a header by its ending: password,
// clientSecret, X-Api-Key, sharedHmacKey. A bare "key" is the cache's.
func namesSecret(name string) bool {
	name = strings.ToLower(name)
	endings := []string{"password", "secret", "secrets", "token", "key", "keys", "hash", "authorization", "cookie", "credentials"}
	return name != "key" && slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}
