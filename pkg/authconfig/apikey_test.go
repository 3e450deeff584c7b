package authconfig_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/crypto/argon2"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
)

func hashOf(key string, memory uint32) string {
	salt, encode := []byte("0123456789abcdef"), base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$m=%d,t=2,p=1$%s$%s", memory, encode(salt), encode(argon2.IDKey([]byte(key), salt, 2, memory, 1, 32)))
}

func hashed(source string) string {
	return anyone + "identifiers: [{name: keys, type: apikey, config: {hashed: {" + source + "}}}]"
}

func TestStaticKeysGiveASubjectAndRoles(t *testing.T) {
	engine := authtest.Engine(t, keys+anyone)
	claims := expect(t, engine, withKey("dev-key"), 200).Identity.Claims
	if id := claims["keyId"].(string); claims["sub"] != "dev" || !slices.Equal(claims["roles"].([]string), []string{"developers"}) || len(id) != 8 {
		t.Errorf("got %v", claims)
	}
	expect(t, engine, withKey("dev-ke"), 401)
	expect(t, engine, withKey(""), 401)
}

func TestHashedKeysComeFromEntriesAFileOrAFolder(t *testing.T) {
	t.Parallel()
	ci, other := hashOf("ci-key", 65536), hashOf("other-key", 64)
	file, dir := filepath.Join(t.TempDir(), "keys"), t.TempDir()
	write(t, file, "\ufeff# keys\r\na "+other+" other\r\n\r\nci "+ci+" bot r1,r2\r\n")
	write(t, filepath.Join(dir, "a"), other+"\nother")
	write(t, filepath.Join(dir, "ci"), ci+"\r\nbot\r\nr1, r2\r\n")
	write(t, filepath.Join(dir, "..data"), "what a mounted Secret has")

	for _, source := range []string{
		fmt.Sprintf("entries: {a: {hash: %q, subject: other}, ci: {hash: %q, subject: bot, roles: [r1, r2]}}", other, ci),
		fmt.Sprintf("file: %q", file), fmt.Sprintf("dir: %q", dir),
	} {
		engine := authtest.Engine(t, hashed(source))
		for range 2 { // The second time, each is remembered.
			got := expect(t, engine, withKey("ci-key"), 200).Identity
			if got.Subject != "bot" || got.Claims["keyId"] != "ci" || !slices.Equal(got.Claims["roles"].([]string), []string{"r1", "r2"}) {
				t.Errorf("got %+v", got)
			}
			expect(t, engine, withKey("wrong"), 401)
			expect(t, engine, withKey(ci), 401)
			expect(t, engine, withKey("other-key"), 200)
		}
	}
}

func TestARemovedHashedKeyIsNotInherited(t *testing.T) {
	before := authtest.Engine(t, hashed(fmt.Sprintf("entries: {a: {hash: %q}}", hashOf("old", 64))))
	expect(t, before, withKey("old"), 200)
	expect(t, before, withKey("new"), 401)
	cfg, _ := authtest.Parse(hashed(fmt.Sprintf("entries: {a: {hash: %q}}", hashOf("new", 64))))
	after, err := authconfig.Compiler{Previous: before}.Compile(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, after, withKey("old"), 401)
	expect(t, after, withKey("new"), 200)
}
