package compiler

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/internal/compiler/devicecode"
	"github.com/gplan-dev/gplan/internal/compiler/nvrtc"
)

// sortOptions moves the options that steer the preprocessor into source, drops
// those of nvcc that mean nothing here, and returns the rest for NVRTC.
func sortOptions(options []string, source *devicecode.Source) ([]string, error) {
	var rest []string
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(source.Path), path)
	}
	for i := 0; i < len(options); i++ {
		option := strings.TrimSpace(options[i])
		name, value := splitOption(option)
		switch name {
		case "D", "define-macro", "I", "include-path", "include", "pre-include", "arch", "gpu-architecture", "gencode", "Xcompiler":
			if value == "" {
				if i++; i == len(options) {
					return nil, fmt.Errorf("option %s needs a value", option)
				}
				value = options[i]
			}
		}
		switch name {
		case "D", "define-macro":
			source.Defines = append(source.Defines, value)
		case "I", "include-path":
			source.IncludeDirs = append(source.IncludeDirs, absolute(value))
		case "include", "pre-include":
			source.PreIncludes = append(source.PreIncludes, absolute(value))
		case "arch", "gpu-architecture", "gencode": // the device decides
		case "", "O0", "O1", "O2", "O3", "g", "Xcompiler", "expt-relaxed-constexpr", "extended-lambda", "expt-extended-lambda":
		default:
			rest = append(rest, option)
		}
	}
	return rest, nil
}

func splitOption(option string) (name, value string) {
	if strings.HasPrefix(option, "-D") || strings.HasPrefix(option, "-I") {
		return option[1:2], strings.TrimSpace(option[2:])
	}
	name = strings.TrimLeft(option, "-")
	if i := strings.IndexAny(name, "= "); i >= 0 {
		return name[:i], name[i+1:]
	}
	return name, ""
}

// nvrtcOptions are all the options but the architecture.
func (j *job) nvrtcOptions(install nvrtc.Install) []string {
	// What is left without an execution space is constexpr, virtual or a lambda. The
	// seed fixes the names that are made up for anonymous namespaces.
	options := []string{"--device-as-default-execution-space", "--device-int128", "--frandom-seed=0"}
	if j.req.LineInfo {
		options = append(options, "--generate-line-info")
	}
	for _, define := range j.defines {
		options = append(options, "-D"+define)
	}
	for _, dir := range install.Includes {
		options = append(options, "-I"+dir)
	}
	return slices.Concat(options, j.options)
}
