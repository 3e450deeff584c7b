package access

import (
	"errors"
	"fmt"
	"io"

	"github.com/agentlab/agentlab/internal/yamlfile"
)

const (
	megabyteLimit = 16
	// mostFaults is how many of a file's faults one error lists.
	mostFaults = 10
)

// File is an expectations file whose shape is right. Its names are yet to be checked.
type File struct {
	entries []entry
}

type entry struct {
	User   string   `yaml:"user"`
	Can    []string `yaml:"can"`
	Cannot []string `yaml:"cannot"`

	document yamlfile.Document
	path     string
}

// ReadFile reads an expectations file, which errors call name.
func ReadFile(name string, r io.Reader) (*File, error) {
	text, err := yamlfile.ReadFrom(name, r, megabyteLimit)
	if err != nil {
		return nil, err
	}
	documents, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	file := &File{}
	for _, document := range documents {
		var content struct {
			Expect []entry `yaml:"expect"`
		}
		if err := document.Decode(&content); err != nil {
			return nil, err
		}
		for i, e := range content.Expect {
			e.document, e.path = document, fmt.Sprintf("expect.%d", i)
			switch {
			case e.User == "":
				return nil, document.ErrorAt(e.path, errors.New("this entry needs a user"))
			case len(e.Can)+len(e.Cannot) == 0:
				return nil, document.ErrorAt(e.path, fmt.Errorf("no checks for %s; add can or cannot", e.User))
			}
			file.entries = append(file.entries, e)
		}
	}
	if len(file.entries) == 0 {
		return nil, &yamlfile.Error{File: name, Line: 1, Err: errors.New("no checks; the file needs expect, a list of entries with user and can or cannot")}
	}
	return file, nil
}

// Expectations checks every name in the file. subject gives the one spelling of
// a user's name, or says that there is no such user.
func (f *File) Expectations(catalog *Catalog, subject func(string) (string, error)) (all []Expectation, err error) {
	var faults []error
	for _, e := range f.entries {
		who, err := subject(e.User)
		if err != nil {
			faults = append(faults, e.document.ErrorAt(e.path+".user", err))
		}
		for _, list := range []struct {
			key   string
			lines []string
		}{{"can", e.Can}, {"cannot", e.Cannot}} {
			for i, text := range list.lines {
				if len(faults) >= mostFaults {
					return nil, errors.Join(faults...)
				}
				path := fmt.Sprintf("%s.%s.%d", e.path, list.key, i)
				checks, err := catalog.Expect(text, list.key == "can")
				if err != nil {
					faults = append(faults, e.document.ErrorAt(path, fmt.Errorf("%.80q: %w", text, err)))
				}
				node, _ := e.document.Find(path)
				for _, check := range checks {
					check.Subject, check.Source = who, fmt.Sprintf("%s:%d", e.document.File, node.Line)
					all = append(all, check)
				}
				if len(all) > mostQuestions {
					return nil, e.document.ErrorAt(path, fmt.Errorf("more than the limit of %d checks", mostQuestions))
				}
			}
		}
	}
	return all, errors.Join(faults...)
}
