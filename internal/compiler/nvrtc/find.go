package nvrtc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Env is what the search takes from a user's environment.
type Env struct {
	// Library is GPLAN_NVRTC. If it is set, no other library is tried.
	Library string `json:"library,omitempty"`
	// LibraryPath is LD_LIBRARY_PATH, and Path is PATH.
	LibraryPath string `json:"library_path,omitempty"`
	Path        string `json:"path,omitempty"`
	CUDAHome    string `json:"cuda_home,omitempty"`
	CondaPrefix string `json:"conda_prefix,omitempty"`
	VirtualEnv  string `json:"virtual_env,omitempty"`
	Home        string `json:"home,omitempty"`
	// CacheHome is XDG_CACHE_HOME.
	CacheHome string `json:"cache_home,omitempty"`
}

// EnvFrom picks an Env out of an environment.
func EnvFrom(getenv func(string) string) Env {
	return Env{
		Library:     getenv("GPLAN_NVRTC"),
		LibraryPath: getenv("LD_LIBRARY_PATH"),
		Path:        getenv("PATH"),
		CUDAHome:    cmp.Or(getenv("CUDA_HOME"), getenv("CUDA_PATH")),
		CondaPrefix: getenv("CONDA_PREFIX"),
		VirtualEnv:  getenv("VIRTUAL_ENV"),
		Home:        getenv("HOME"),
		CacheHome:   getenv("XDG_CACHE_HOME"),
	}
}

// ErrMissing is wrapped by the error for an NVRTC that cannot be found or loaded.
var ErrMissing = errors.New("NVRTC, the CUDA C++ compiler, was not found")

// HowToInstall is advice for a machine without NVRTC or the CUDA headers.
const HowToInstall = "Install NVRTC and its headers, which need no GPU, with `pip install nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt` " +
	"or `conda install -c conda-forge cuda-nvrtc cuda-cudart-dev cuda-cccl`; or set CUDA_HOME to a CUDA toolkit, or GPLAN_NVRTC to libnvrtc.so"

// Install is a copy of NVRTC on disk. Finding one loads nothing.
type Install struct {
	// Path is the library, with links resolved.
	Path string
	// Identity differs between builds of the library.
	Identity string
	// Includes are the folders of the CUDA headers that go with it, if any.
	Includes []string
}

// Find returns the first NVRTC in the usual places.
func Find(env Env) (Install, error) {
	if env.Library != "" {
		candidates := append([]string{env.Library}, librariesIn(env.Library)...)
		if !strings.Contains(env.Library, "/") {
			for _, dir := range loaderDirs(env) {
				candidates = append(candidates, filepath.Join(dir, env.Library))
			}
		}
		if install, ok := firstInstall(candidates, env); ok {
			return install, nil
		}
		return Install{}, fmt.Errorf("%w at %s, which GPLAN_NVRTC names. %s", ErrMissing, env.Library, HowToInstall)
	}
	for _, dirs := range []func(Env) []string{chosenDirs, loaderDirs, prefixDirs} {
		for _, dir := range dirs(env) {
			if install, ok := firstInstall(librariesIn(dir), env); ok {
				return install, nil
			}
		}
	}
	return Install{}, fmt.Errorf("%w. %s", ErrMissing, HowToInstall)
}

// chosenDirs are the folders that the user named, which outrank the system's.
func chosenDirs(env Env) []string {
	return append(filepath.SplitList(env.LibraryPath), libraryDirs(env.CUDAHome)...)
}

func loaderDirs(env Env) []string {
	dirs := filepath.SplitList(env.LibraryPath)
	for _, conf := range glob("/etc/ld.so.conf.d/*.conf") {
		text, _ := os.ReadFile(conf) // an unreadable list names no folder
		for line := range strings.Lines(string(text)) {
			if strings.HasPrefix(line, "/") {
				dirs = append(dirs, strings.TrimSpace(line))
			}
		}
	}
	return append(dirs, "/usr/lib64", "/usr/lib")
}

// prefixDirs are the library folders of toolkits, conda environments and pip wheels.
func prefixDirs(env Env) []string {
	prefixes := []string{"/usr/local/cuda", env.CondaPrefix, env.VirtualEnv}
	for _, bin := range filepath.SplitList(env.Path) {
		prefixes = append(prefixes, filepath.Dir(bin))
	}
	if env.Home != "" {
		prefixes = append(prefixes, filepath.Join(env.Home, ".local"))
	}
	prefixes = slices.Concat(prefixes, glob("/usr/local/cuda-*"), []string{"/opt/cuda", "/opt/conda", "/usr/local"})
	var dirs []string
	for _, prefix := range prefixes {
		if filepath.IsAbs(prefix) {
			dirs = slices.Concat(dirs, libraryDirs(prefix),
				glob(prefix+"/lib/python3*/*-packages/nvidia/cu[0-9]*/lib"), glob(prefix+"/lib/python3*/*-packages/nvidia/cuda_nvrtc/lib"))
		}
	}
	return dirs
}

func libraryDirs(prefix string) []string {
	if prefix == "" {
		return nil
	}
	return append([]string{prefix + "/lib64", prefix + "/lib"}, glob(prefix+"/targets/*/lib")...)
}

// librariesIn tries names rather than listing the folder, which may be huge.
func librariesIn(dir string) []string {
	if !filepath.IsAbs(dir) {
		return nil
	}
	return []string{dir + "/libnvrtc.so.13", dir + "/libnvrtc.so.12", dir + "/libnvrtc.so"}
}

func firstInstall(candidates []string, env Env) (Install, bool) {
	for _, path := range candidates {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if path, err = filepath.EvalSymlinks(path); err != nil || filepath.Base(filepath.Dir(path)) == "stubs" {
			continue
		}
		identity := fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano())
		return Install{Path: path, Identity: identity, Includes: includesFor(filepath.Dir(path), env)}, true
	}
	return Install{}, false
}

// includesFor prefers the headers that were installed with the library in dir.
func includesFor(dir string, env Env) []string {
	root := filepath.Dir(dir)
	wheels := filepath.Dir(root)
	for _, prefix := range []string{root, wheels + "/cuda_runtime", env.CUDAHome, env.CondaPrefix, "/usr/local/cuda", "/usr"} {
		if prefix == "" {
			continue
		}
		for _, include := range append([]string{prefix + "/include"}, glob(prefix+"/targets/*/include")...) {
			if exists(include + "/cuda_fp16.h") {
				dirs := []string{include, include + "/cccl", wheels + "/cuda_cccl/include", wheels + "/cuda_nvcc/include"}
				return slices.DeleteFunc(dirs, func(dir string) bool { return !exists(dir) })
			}
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// glob lists matches last name first, which puts newer versions first.
func glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern) // a prefix that is no valid pattern matches nothing
	slices.Reverse(matches)
	return matches
}
