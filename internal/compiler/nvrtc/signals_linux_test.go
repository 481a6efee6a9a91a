package nvrtc

import (
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gplan-dev/gplan/internal/native"
)

func TestCompilingLeavesEverySignalAsItWas(t *testing.T) {
	install, err := Find(Env{Places: native.PlacesFrom(os.Getenv)})
	if err != nil {
		t.Skip("this needs NVRTC: ", err)
	}
	lib, err := install.Load()
	if err != nil {
		t.Fatal(err)
	}
	actions := func() (all [32]action) {
		for signal := 1; signal < len(all); signal++ {
			sigaction(unix.Signal(signal), nil, &all[signal])
		}
		return all
	}
	before := actions()
	var compiling sync.WaitGroup
	for _, text := range []string{"__global__ void a() {}", "__global__ void b() {}", "a mistake"} {
		compiling.Go(func() {
			if _, err := lib.Compile(Job{Source: File{"a.cu", text}}); (err != nil) != (text == "a mistake") {
				t.Errorf("%s: %v", text, err)
			}
		})
	}
	compiling.Wait()
	for signal, after := range actions() {
		if after != before[signal] {
			t.Errorf("signal %d went from %x to %x", signal, before[signal], after)
		}
	}
}
