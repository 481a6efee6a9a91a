package compiler

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gplan-dev/gplan/internal/compiler/nvrtc"
)

const (
	maxErrors      = 20
	headerNotFound = "open source file"
	// nameFile is where NVRTC reports mistakes in name expressions.
	nameFile = "__nv_name_map"
)

var (
	logLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.+?)\((\d+)\): (?:catastrophic )?error(?: #[-\w]+)?: (.*)`)
	})
	calledFrom = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`at line (\d+) of (.+)`) })
)

// logEntry is an error in NVRTC's log, with the indented lines under it.
type logEntry struct {
	file    string
	line    int
	message string
	detail  string
}

func logEntries(log string) iter.Seq[logEntry] {
	return func(yield func(logEntry) bool) {
		lines := strings.Split(log, "\n")
		for i, line := range lines {
			match := logLine().FindStringSubmatch(line)
			if match == nil {
				continue
			}
			end := i + 1
			for end < len(lines) && strings.HasPrefix(lines[end], " ") {
				end++
			}
			number, _ := strconv.Atoi(match[2])
			if !yield(logEntry{match[1], number, match[3], strings.Join(lines[i+1:end], "\n") + "\n"}) {
				return
			}
		}
	}
}

// blames returns the log's complaint about a name expression.
func blames(log, expression string) (reason string, ok bool) {
	for e := range logEntries(log) {
		if e.file == nameFile && strings.Contains(e.detail, " "+expression+"\n") {
			return e.message, true
		}
	}
	return "", false
}

// explain turns NVRTC's log into errors at the user's own lines.
func (j *job) explain(log string, install nvrtc.Install) Errors {
	var list Errors
	for e := range logEntries(log) {
		mistake := Error{File: j.req.Path, Message: e.message}
		places := [][]string{{"", strconv.Itoa(e.line), e.file}}
		places = append(places, calledFrom().FindAllStringSubmatch(e.detail, -1)...)
		own := slices.IndexFunc(places, func(place []string) bool { return j.unit.Paths[place[2]] != "" })
		if own >= 0 {
			mistake.File = j.unit.Paths[places[own][2]]
			if mistake.Line, _ = strconv.Atoi(places[own][1]); mistake.File == j.req.Path {
				mistake.Line = j.req.lineInFile(mistake.Line)
			}
		}
		if own != 0 {
			mistake.Message += fmt.Sprintf(" (at %s:%d)", e.file, e.line)
		}
		if strings.Contains(e.message, headerNotFound) { // only CUDA's own headers are left for NVRTC to find
			if len(install.Includes) == 0 {
				mistake.Message += ". The CUDA headers were not found. " + nvrtc.HowToInstall
			} else {
				mistake.Message += ". The CUDA headers in " + install.Includes[0] + " lack it; a whole CUDA toolkit has it"
			}
		}
		if len(list) < maxErrors && !slices.Contains(list, mistake) {
			list = append(list, mistake)
		}
	}
	if len(list) == 0 { // from the options, or from the assembler
		return Errors{{File: j.req.Path, Message: strings.TrimSpace(log)}}
	}
	// A header that was passed over as the host's may be what the code lacks.
	if slices.ContainsFunc(list, func(e Error) bool {
		return strings.Contains(e.Message, "undefined") || strings.Contains(e.Message, "must be a")
	}) {
		for _, missing := range j.unit.Missing {
			line := missing.Line
			if missing.Path == j.req.Path {
				line = j.req.lineInFile(line)
			}
			list = append(list, Error{missing.Path, line, fmt.Sprintf("%s was not found; if device code needs it, add its folder to include_dirs", missing.Header)})
		}
	}
	return list
}
