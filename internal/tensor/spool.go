package tensor

import (
	"io"
	"os"
)

const spoolMemory = 16 << 20

// spool keeps what is written to it for reading back: in memory while it is
// small, and then in a temporary file that has no name.
type spool struct {
	pending []byte
	file    *os.File
	size    int64
}

func (s *spool) Write(p []byte) (int, error) {
	s.pending = append(s.pending, p...)
	s.size += int64(len(p))
	if len(s.pending) < spoolMemory {
		return len(p), nil
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "gplan-")
		if err != nil {
			return 0, err
		}
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return 0, err
		}
	}
	_, err := s.file.Write(s.pending)
	s.pending = s.pending[:0]
	return len(p), err
}

// contents ends the writing.
func (s *spool) contents() (*io.SectionReader, error) {
	if s.file == nil {
		return inMemory(s.pending), nil
	}
	_, err := s.file.Write(s.pending)
	s.pending = nil
	return io.NewSectionReader(s.file, 0, s.size), err
}

func (s *spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
