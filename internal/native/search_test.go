package native

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestFindGoesFromTheChosenFoldersToTheWheels(t *testing.T) {
	const name, wheels = "libsought.so.1", "/lib/python3.12/site-packages/nvidia/"
	root := t.TempDir()
	var want []string
	for _, dir := range []string{
		"named", "toolkit/lib64", "conda/lib", "conda/targets/x86_64-linux/lib",
		"venv" + wheels + "cu13/lib", "venv" + wheels + "cuda_nvrtc/lib", "python" + wheels + "cublas/lib", "home/.local" + wheels + "cu13/lib",
	} {
		path := filepath.Join(root, dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
		want = append(want, path)
	}
	t.Chdir(root)
	env := map[string]string{
		"LD_LIBRARY_PATH": "conda/lib:" + root + "/named", "CUDA_PATH": root + "/toolkit", "CONDA_PREFIX": root + "/conda",
		"VIRTUAL_ENV": root + "/venv", "PATH": root + "/python/bin", "HOME": root + "/home",
	}
	if got := slices.Collect(PlacesFrom(func(key string) string { return env[key] }).Find(name)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
