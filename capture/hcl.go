package capture

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/internal/spell"
)

// WriteHCL makes dir a workspace that gplan apply runs: main.hcl, the code under code/,
// and what the buffers first held under data/. Each buffer that a launch writes is an output.
// Dir must be empty or absent.
func (r *Recording) WriteHCL(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and nothing in it is written over", dir)
	}
	return r.write(dir, func(memory) origin { return fromFile })
}

// origin is where a config takes a buffer's contents from.
type origin int

const (
	fromNowhere origin = iota
	fromFile
	fromProgram
)

func (r *Recording) write(dir string, originOf func(memory) origin) error {
	var errs []error
	save := func(name string, content []byte) {
		path := filepath.Join(dir, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666))
	}
	config := spell.NewFile("Recorded launches, in order.")

	programs, labels := map[string]string{}, spell.Labels{}
	for _, launch := range r.launches {
		if name := launch.Code; programs[name] == "" {
			programs[name] = labels.New(strings.TrimSuffix(name, filepath.Ext(name)))
			config.Block("program", programs[name]).Set("source", spell.Quote("code/"+name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.code)) {
		save("code/"+name, r.code[name])
	}

	for i, m := range r.buffers {
		block := config.Buffer(m.label, m.element, fmt.Sprintf("[%d]", m.length()))
		switch from := originOf(m); {
		case from == fromProgram:
			block.Set("external", "true")
		case from == fromFile && slices.ContainsFunc(m.contents, func(b byte) bool { return b != 0 }):
			// The number keeps x and X apart where file names ignore case.
			name := fmt.Sprintf("data/%d_%.64s.bin", i, m.label)
			block.Set("file", spell.Quote(name))
			save(name, m.contents)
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
	save("main.hcl", config.Bytes())
	return errors.Join(errs...)
}
