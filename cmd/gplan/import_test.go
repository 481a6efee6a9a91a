package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestImportOnAGPU records the programs whose stored records package lift is tested on, and a few that only a GPU can repeat.
func TestImportOnAGPU(t *testing.T) {
	if _, err := exec.LookPath("nvcc"); err != nil || testDevice() == "cpu" || os.Getenv("GPLAN_LIBRARY") == "" {
		t.Skip("this needs nvcc, GPLAN_DEVICE=cuda and GPLAN_LIBRARY")
	}
	for _, source := range glob(t, "internal/lift/testdata/*.cu") {
		name := strings.TrimSuffix(filepath.Base(source), ".cu")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := filepath.Join(t.TempDir(), name)
			if output, err := exec.Command("nvcc", "-arch=native", "-o", program, source).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			for _, flags := range [][]string{{"-json"}, {"-source", source}} {
				out := t.TempDir()
				output, err := exec.Command("gplan", append(append([]string{"import", "-out", out}, flags...), "--", program)...).CombinedOutput()
				if refused := name == "surface"; refused != (err != nil) || refused != strings.Contains(string(output), "cuSurfObjectCreate") || strings.Contains(string(output), "machine code") {
					t.Errorf("with %v: %v\n%s", flags, err, output)
				} else if output, err := exec.Command("gplan", "test", out).CombinedOutput(); err != nil && !refused {
					t.Errorf("with %v, the checks fail: %v\n%s", flags, err, output)
				} else if name == "indirect" && flags[0] == "-source" {
					resultDependsOn(t, out, "term", "factor")
				}
			}
		})
	}
}

// resultDependsOn shows that a workspace computes its result, and does not copy it from the record.
func resultDependsOn(t *testing.T, workspace string, variables ...string) {
	for _, name := range variables {
		output, err := exec.Command("gplan", "test", workspace, "-var", name+"=9").CombinedOutput()
		if err == nil || !strings.Contains(string(output), "FAIL") {
			t.Errorf("with another %s, the checks do not fail: %v\n%s", name, err, output)
		}
	}
}
