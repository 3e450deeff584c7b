package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"text/template"
)

//go:embed krew.yaml.tmpl
var krewLayout string

// tagName is the version in a template. The templates have the form that
// krew-release-bot takes, and the release fills in those same templates.
const tagName = "{{ .TagName }}"

func (s suite) krewTemplate(p plugin) (string, error) {
	s.Download = strings.ReplaceAll(strings.TrimSuffix(s.Download, "/"), "{version}", tagName)
	layout := template.New("krew").Delims("[[", "]]").Funcs(template.FuncMap{
		"indented": func(text string) string {
			return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ")
		},
	})
	return fill(layout, krewLayout, struct {
		suite
		Plugin plugin
	}{s, p})
}

func (s suite) writeTemplates(dir string) error {
	return s.writeEach(dir, s.krewTemplate)
}

// writeIndex lays the manifests out as a custom index. sums has each archive's SHA-256.
func (s suite) writeIndex(dir, version string, sums map[string]string) error {
	return s.writeEach(filepath.Join(dir, "plugins"), func(p plugin) (string, error) {
		text, err := s.krewTemplate(p)
		if err != nil {
			return "", err
		}
		manifest := template.New(p.Name).Funcs(template.FuncMap{
			"addURIAndSha": func(uri, version string) string {
				uri = strings.ReplaceAll(uri, tagName, version)
				return fmt.Sprintf("uri: %q\n    sha256: %s", uri, sums[path.Base(uri)])
			},
		})
		_, text, _ = strings.Cut(text, "\n") // The first line is about the template.
		return fill(manifest, text, struct{ TagName string }{version})
	})
}

func (s suite) writeEach(dir string, render func(plugin) (string, error)) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, p := range s.Plugins {
		text, err := render(p)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, p.Name+".yaml"), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func fill(t *template.Template, text string, data any) (string, error) {
	t, err := t.Parse(text)
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	err = t.Execute(&out, data)
	return out.String(), err
}
