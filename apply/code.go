package apply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

type moduleKey struct {
	program            graph.Digest
	device, generation int
}

type module struct {
	driver.Module
	functions map[string]driver.Function
}

// module loads a program on a device the first time that something needs it.
func (b *binding) module(id graph.Digest, device int) (*module, error) {
	key := moduleKey{id, device, b.generation}
	if loaded := b.modules[key]; loaded != nil {
		return loaded, nil
	}
	loaded, err := b.load(id, device)
	if err != nil {
		return nil, err
	}
	b.modules[key] = &module{Module: loaded, functions: map[string]driver.Function{}}
	return b.modules[key], nil
}

func (b *binding) load(id graph.Digest, device int) (driver.Module, error) {
	program, d := b.program(id), b.devices[device]
	if program == nil {
		return nil, fmt.Errorf("the graph has no program %s", id)
	}
	if program.Binary != nil && (d.Info().Target.Native || program.PTX == "") {
		loaded, err := d.Load(program.Binary)
		// A cubin of a stopped workspace may be for another GPU, and then its PTX serves.
		if _, fault := errors.AsType[*driver.Fault](err); err == nil || fault || program.PTX == "" {
			return loaded, about(program.Address, err)
		}
	}
	loaded, err := d.Load([]byte(program.PTX))
	return loaded, about(program.Address, err)
}

func (b *binding) program(id graph.Digest) *graph.Program {
	for _, program := range []*graph.Program{&fillProgram, &controlProgram} {
		if program.ID == id {
			return program
		}
	}
	return b.Optimized.Program(id)
}

// launched is the kernel that was last looked up. The next node often has the same.
type launched struct {
	program graph.Digest
	entry   string
	device  int
}

func (b *binding) function(program graph.Digest, entry string, device int) (driver.Function, error) {
	key := launched{program, entry, device}
	if key == b.lastLaunched {
		return b.lastFunction, nil
	}
	loaded, err := b.module(program, device)
	if err != nil {
		return nil, err
	}
	if loaded.functions[entry] == nil {
		function, err := loaded.Function(entry)
		if err != nil {
			return nil, err
		}
		loaded.functions[entry] = function
	}
	b.lastLaunched, b.lastFunction = key, loaded.functions[entry]
	return b.lastFunction, nil
}

// checkSignature is what a cubin gets in place of the checks that a config makes on PTX.
func checkSignature(function driver.Function, args []graph.Arg) error {
	if slices.EqualFunc(function.Parameters(), args, func(size int, arg graph.Arg) bool { return size == len(arg.Bytes) }) {
		return nil
	}
	given := make([]int, len(args))
	for i, arg := range args {
		given[i] = len(arg.Bytes)
	}
	return fmt.Errorf("%s takes %d arguments of %v bytes, but args has %d of %v bytes", function.Name(), len(function.Parameters()), function.Parameters(), len(args), given)
}

func variable(loaded driver.Module, buffer *graph.Buffer) (driver.Pointer, error) {
	address, size, err := loaded.Variable(buffer.Symbol.Name)
	if err == nil && size < buffer.Bytes() {
		err = fmt.Errorf("it has %d bytes, but the variable %s has %d", buffer.Bytes(), buffer.Symbol.Name, size)
	}
	return address, about(buffer.Address, err)
}

func (e *Engine) unloadUnused() error {
	var errs []error
	for key, loaded := range e.modules {
		if e.applied == nil || key.generation != e.applied.generation || e.applied.program(key.program) == nil {
			errs = append(errs, loaded.Destroy())
			delete(e.modules, key)
		}
	}
	return errors.Join(errs...)
}

// about puts an address before an error that is not nil.
func about(address graph.Address, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", address, err)
}
