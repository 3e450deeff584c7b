package gitstore

import (
	"bufio"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-git/v5/plumbing"
)

// A spill past either limit is dropped with its scratch repository.
const (
	mostSpilledBytes   = 128 << 20
	mostSpilledObjects = 50_000
)

// spill holds our own objects where no git has to read them: in one file, in
// the order they came. A push then costs one write, not a file for each object.
type spill struct {
	file    *os.File
	size    int64
	extents map[Hash]extent
}

type extent struct {
	offset, length int64
	kind           plumbing.ObjectType
}

func newSpill(dir string) (*spill, error) {
	file, err := os.OpenFile(filepath.Join(dir, "spill"), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	return &spill{file: file, extents: map[Hash]extent{}}, nil
}

func (s *spill) add(p *pack) error {
	out := bufio.NewWriterSize(io.NewOffsetWriter(s.file, s.size), min(p.size, 1<<18))
	for _, e := range p.entries {
		_, _ = out.Write(e.content)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	for _, e := range p.entries {
		s.extents[e.hash] = extent{offset: s.size, length: int64(len(e.content)), kind: e.kind}
		s.size += int64(len(e.content))
	}
	return nil
}

func (s *spill) read(kind plumbing.ObjectType, hash Hash) (content []byte, found bool) {
	if s == nil || s.extents[hash].kind != kind {
		return nil, false
	}
	content = make([]byte, s.extents[hash].length)
	_, err := s.file.ReadAt(content, s.extents[hash].offset)
	return content, err == nil
}

func (s *spill) full() bool {
	return s != nil && (s.size > mostSpilledBytes || len(s.extents) > mostSpilledObjects)
}
