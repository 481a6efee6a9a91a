//go:build linux

package recorder

import (
	"encoding/binary"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/gplan-dev/gplan/internal/calls"
)

func TestWorkThatIsNotUnderstoodIsRefused(t *testing.T) {
	_, table := newRecorder(0)
	for function, want := range map[string]string{
		"cuLaunchKernelEx_ptsz": "recorded", "cuMemcpyDtoH_v2_ptds": "recorded", "cuMemsetD2D16Async": "recorded", "cuEventRecord": "passed over",
		"cuLaunchGrid": "refused", "cuMemcpy3DBatchAsync_v2_ptsz": "refused", "cuGraphLaunchWithArguments": "refused", "cuMemcpyOfNextYear": "refused",
		"cuGLMapBufferObjectAsync_v2_ptsz": "refused", "cuGraphicsResourceGetMappedEglFrame": "refused", "cuEGLStreamConsumerAcquireFrame": "refused",
	} {
		got := "passed over"
		if w, watched := watchFor(table, function); watched && table[w.name].work != nil {
			got = "recorded"
		} else if watched && w.work(params{})[0].refusal != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s is %s, not %s", function, got, want)
		}
	}
}

// result is where a call of the tests stores its result. It is not on a stack, which could move.
var result address

func TestCallsReachTheirPartsAndTheRecord(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	r, table := newRecorder(0)
	active.Store(r)
	defer active.Store(nil)
	const context = 7
	report := func(function string, words ...address) {
		w, _ := watchFor(table, function)
		r.watched[0] = &w
		d := &callbackData{params: new([16]address), status: new(int32), context: context}
		copy(d.params[:], words)
		Callback(domainDriver, 0, unsafe.Pointer(d))
		d.site = siteEnter + 1
		Callback(domainDriver, 0, unsafe.Pointer(d))
	}
	dir, memory := filepath.Join(t.TempDir(), "record"), r.recording.process.memory
	if err := Begin(dir); err != nil {
		t.Fatal(err)
	}
	result = 0x1000
	report("cuMemAllocManaged", address(uintptr(unsafe.Pointer(&result))), 64)
	if a := memory.find(result); a == nil || a.size != 64 || a.context != context {
		t.Errorf("the allocation is %+v", a)
	}
	report("cuCtxSetLimit", limitStack, 4096)
	report("cuCtxDestroy_v2", context)
	if memory.find(result) != nil {
		t.Error("the allocation outlived its context")
	}
	Exit()
	record, err := calls.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer record.Close()
	if record.End.Failure != "" || !slices.ContainsFunc(record.Events, func(e calls.Event) bool { return e.StackSize == 4096 }) {
		t.Errorf("the record has %+v, and ends with %+v", record.Events, record.End)
	}
}

func TestHostWritesAreFoundInWholeElements(t *testing.T) {
	old := make([]byte, 10_002)
	changed := func(offsets ...int) []byte {
		now := slices.Clone(old)
		for _, offset := range offsets {
			now[offset] = 0xff
		}
		return now
	}
	pointer := changed()
	binary.LittleEndian.PutUint64(pointer[64:], 0x7f00_0000_0000)
	var scattered []int
	for i := range 40 {
		scattered = append(scattered, 103+200*i)
	}
	for _, c := range []struct {
		now  []byte
		want [][2]int64
	}{
		{changed(), nil},
		{changed(7, 4095, 4096, 10_001), [][2]int64{{4, 8}, {4092, 4100}, {10_000, 10_002}}},
		{pointer, [][2]int64{{64, 72}}},
		{changed(scattered...), [][2]int64{{96, 7904}}},
	} {
		if got := differences(old, c.now); !reflect.DeepEqual(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestAnUpdatePairsNodesByTheirEdges(t *testing.T) {
	// 1 forks into 2 and 3, which join in 4. Node 5 stands alone.
	dependencies := map[address][]address{2: {1}, 3: {1}, 4: {3, 2}}
	want := map[address]int{4: 0, 3: 1, 1: 2, 2: 3, 5: 4}
	for _, made := range [][]address{{1, 2, 3, 4, 5}, {3, 4, 5, 2, 1}} {
		if got := pairingOrder(made, dependencies); !reflect.DeepEqual(got, want) {
			t.Errorf("made in the order %v, the nodes are numbered %v", made, got)
		}
	}
}

func TestACubinTellsWhetherAVariableWasChanged(t *testing.T) {
	record, err := calls.Open("../lift/testdata/records/heat")
	if err != nil {
		t.Fatal(err)
	}
	defer record.Close()
	module := record.Events[slices.IndexFunc(record.Events, func(e calls.Event) bool { return e.Module != nil })].Module
	image := slices.Clone(record.Bytes(module.Cubin))
	image[20] = 123 // cuBLAS has cubins from CUDA 12, which put its own version where ELF's should be
	c := newCubin(image, 0)
	if !c.defines("_Z7diffuse3Barif") || !c.defines("rate") || c.defines("diffuse") {
		t.Fatal("it defines other names than it should")
	}
	p, _ := c.contents()
	for _, v := range p.Variables {
		initial := map[string][]byte{"calls": {5, 0, 0, 0}, "rate": make([]byte, 8)}[v.Symbol]
		if !v.Pristine(initial) || v.Pristine(append([]byte{6}, initial[1:]...)) {
			t.Errorf("%s does not start as %v alone", v.Symbol, initial)
		}
	}
}

func TestAnAllocationTakesThePlaceOfThoseThatItOverlaps(t *testing.T) {
	var dropped []address
	m := memory{dropped: func(a *allocation) { dropped = append(dropped, a.start) }}
	for _, start := range []address{300, 100, 200, 400} {
		m.add(&allocation{start: start, size: 50})
	}
	m.add(&allocation{start: 249, size: 151})
	if !slices.Equal(dropped, []address{200, 300}) || m.find(150) != nil || m.find(149).start != 100 || m.find(399).start != 249 || m.find(400).start != 400 {
		t.Errorf("dropped %v, and kept %v", dropped, m.live)
	}
}
