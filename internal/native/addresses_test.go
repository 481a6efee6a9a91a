package native

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

const reportHeap = "GPLAN_TEST_REPORT_HEAP"

func TestMain(m *testing.M) {
	if os.Getenv(reportHeap) == "" {
		os.Exit(m.Run())
	}
	if err := KeepAddressesFree(os.Args[0]); err != nil {
		fmt.Print(err)
	}
	fmt.Printf("%p", new([64]byte))
}

// TestTheHeapKeepsClearOfArenas starts enough processes for several to begin with their heaps in the way.
func TestTheHeapKeepsClearOfArenas(t *testing.T) {
	if testing.Short() {
		t.Skip("starts 400 processes")
	}
	for range 400 {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), reportHeap+"=1")
		output, err := child.Output()
		var heap uint64
		if _, scanErr := fmt.Sscanf(string(output), "0x%x", &heap); err != nil || scanErr != nil {
			t.Fatalf("the child printed %q: %v", output, err)
		}
		if DeviceStart <= heap && heap < DeviceEnd || HostStart <= heap && heap < HostEnd {
			t.Fatalf("the heap is at %#x", heap)
		}
	}
}
