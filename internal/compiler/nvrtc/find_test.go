package nvrtc

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gplan-dev/gplan/internal/native"
)

func lay(t *testing.T, files ...string) (root string) {
	root, _ = filepath.EvalSymlinks(t.TempDir())
	for _, file := range files {
		path := filepath.Join(root, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestLayouts(t *testing.T) {
	const wheels = "lib/python3.12/site-packages/nvidia/"
	for name, c := range map[string]struct{ library, include string }{
		"toolkit":    {"lib64/libnvrtc.so.13", "include"},
		"conda":      {"lib/libnvrtc.so.12", "targets/x86_64-linux/include"},
		"wheels, 13": {wheels + "cu13/lib/libnvrtc.so.13", wheels + "cu13/include"},
		"wheels, 12": {wheels + "cuda_nvrtc/lib/libnvrtc.so.12", wheels + "cuda_runtime/include"},
	} {
		root := lay(t, c.library, c.include+"/cuda_fp16.h")
		library := filepath.Join(root, c.library)
		if !slices.Contains(slices.Collect(native.Places{Path: root + "/bin"}.Find(filepath.Base(library))), library) {
			t.Errorf("%s: its folder is not searched", name)
		}
		install, err := Find(Env{Places: native.Places{LibraryPath: filepath.Dir(library)}})
		if err != nil || install.Path != library || len(install.Includes) == 0 || install.Includes[0] != filepath.Join(root, c.include) {
			t.Errorf("%s: got %+v, %v", name, install, err)
		}
	}
}

func TestANamedLibraryIsTheOnlyOneTried(t *testing.T) {
	root := lay(t, "lib64/libnvrtc.so.13")
	toolkit := native.Places{CUDAHome: root}
	if _, err := Find(Env{Places: toolkit}); err != nil {
		t.Fatal(err)
	}
	if _, err := Find(Env{Places: toolkit, Library: root + "/absent.so"}); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
}
