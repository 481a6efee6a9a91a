package machine

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cuda"
)

var (
	record = flag.Bool("record", false, "run the instruction cases on a GPU of sm_90, and rewrite "+fixturePath)
	raw    = flag.String("raw", "", "a folder to which -record writes every output, and from which a later failure is explained")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("needs -record and a GPU")
	}
	device := must(cuda.Open())[0]
	defer device.Close()
	in := must(device.Allocate(driver.ArenaSpec{Size: driver.ArenaGranularity})).Address()
	out, stream := in+driver.ArenaGranularity/2, must(device.NewStream())
	var fixture strings.Builder
	fmt.Fprintf(&fixture, "# Recorded on an %s, CUDA %s, by go test -run TestRecord -record.\n", device.Info().Model, must(cuda.DriverVersion()))
	for _, m := range caseModules(t) {
		module := must(device.Load([]byte(m.text)))
		for _, c := range m.cases {
			work, output := c.work(in, out), make([]byte, 8*caseThreads)
			work.Function = must(module.Function(c.entry))
			check(t, device.Write(in, inputs(c.inputs)))
			check(t, device.Write(out, output))
			check(t, stream.Enqueue(work))
			if err := stream.Synchronize(t.Context()); err != nil {
				t.Fatalf("%s: %v", c.name, err)
			}
			check(t, device.Read(output, out))
			fmt.Fprintln(&fixture, c.name, c.summary(output))
			if *raw != "" {
				check(t, os.WriteFile(filepath.Join(*raw, c.name), output, 0o644))
			}
		}
	}
	check(t, os.WriteFile(fixturePath, []byte(fixture.String()), 0o644))
}
