package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gplan-dev/gplan/internal/spell"
)

// WriteHCL makes dir a workspace that gplan apply runs: main.hcl, the code under code/,
// and what the buffers first held under data/. Each buffer that a launch writes is an output.
// Dir must be empty or absent.
func (r *Recording) WriteHCL(dir string) error {
	dir = filepath.Clean(dir)
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and nothing in it is written over", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return r.workspace(true).write(dir)
}

const (
	configFile = "main.hcl"
	codeFolder = "code/"
)

// workspace is the contents of files, by relative path.
type workspace map[string][]byte

func (w workspace) write(dir string) error {
	for name, content := range w {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
			return err
		}
	}
	return nil
}

// workspace spells the recording as a config. Without data, every buffer starts as zeros.
func (r *Recording) workspace(data bool) workspace {
	files := workspace{}
	config := spell.NewFile("Recorded launches, in order.")

	programs, labels := map[string]string{}, spell.Labels{}
	for _, launch := range r.launches {
		if name := launch.Code; programs[name] == "" {
			programs[name] = labels.New(strings.TrimSuffix(name, filepath.Ext(name)))
			config.Block("program", programs[name]).Set("source", spell.Quote(codeFolder+name))
		}
	}
	for name, content := range r.code {
		files[codeFolder+name] = content
	}

	for i, m := range r.buffers {
		block := config.Buffer(m.label, m.element, fmt.Sprintf("[%d]", m.length()))
		if data && !m.zeros() {
			// The number keeps x and X apart where file names ignore case.
			name := fmt.Sprintf("data/%d_%.64s.bin", i, m.label)
			block.Set("file", spell.Quote(name))
			files[name] = m.contents
		}
	}

	labels = spell.Labels{}
	for _, launch := range r.launches {
		config.Kernel(labels.New(launch.Kernel), programs[launch.Code], launch.Kernel).
			Set("grid", launch.Grid.String()).Set("block", launch.Block.String()).
			Set("shared_memory", fmt.Sprint(launch.SharedMemory)).Set("args", spell.List(joinArgs(launch.Args)))
	}
	for _, m := range r.buffers {
		if r.written[m.address()] {
			config.Block("output", m.label).Set("value", string(m.address()))
		}
	}
	files[configFile] = config.Bytes()
	return files
}
