package devicecode

import (
	"path/filepath"
	"strings"
)

// maxMissing bounds the headers that an error names as not found.
const maxMissing = 8

// find returns the name of the header that tokens spell, and the header if it is one of the user's.
func (p *preprocessor) find(from *file, tokens []token) (name string, header *file) {
	if len(tokens) > 0 && tokens[0].kind == identifier {
		tokens = p.expand(tokens, 0)
	}
	spelled := spell(tokens, "")
	quoted := strings.HasPrefix(spelled, `"`)
	end := strings.IndexAny(spelled[min(1, len(spelled)):], `">`)
	if end <= 0 || !quoted && spelled[0] != '<' {
		return "", nil
	}
	name = strings.ReplaceAll(spelled[1:end+1], `\`, "/")

	var dirs []string
	if quoted {
		dirs = append(dirs, filepath.Dir(from.path))
	}
	if _, isLibrary := libraryHeader(name); !isLibrary && (quoted || !isSystemHeader(name)) {
		dirs = append(dirs, p.source.IncludeDirs...)
	}
	if filepath.IsAbs(name) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		if header := p.load(filepath.Join(dir, name)); header != nil {
			return name, header
		}
	}
	return name, nil
}

func (p *preprocessor) include(from *file, at int32, rest []token) {
	name, header := p.find(from, rest)
	if header != nil {
		from.rewrites[at] = `#include "` + header.name + `"`
		if len(p.reading) > maxDepth {
			p.fail(errTooDeep)
		} else if !header.skip {
			p.reading = append(p.reading, cursor{file: header})
		}
		return
	}
	if _, seen := from.rewrites[at]; seen || name == "" { // a malformed line is for the compiler to report
		return
	}
	from.rewrites[at] = ""
	switch library, isLibrary := libraryHeader(name); {
	case isLibrary:
		p.libraries = append(p.libraries, libraryInclude{from, at, name, library})
	case (name == "assert.h" || name == "cassert") && p.isDefined("NDEBUG") == truth(true):
		// NVRTC defines assert before it reads the source.
		from.rewrites[at] = "#define assert(e) (static_cast<void>(0))"
	case !isSystemHeader(name) && len(p.missing) < maxMissing:
		line := 1 + strings.Count(from.text[:from.lexemes[at].start], "\n")
		p.missing = append(p.missing, Include{from.path, line, name})
	}
}

// hasInclude answers "__has_include ( header )" at the start of tokens, and gives its length. The
// compiler knows the user's headers by other names, so it is told of those; the rest it looks up itself.
func (p *preprocessor) hasInclude(tokens []token) (answer value, length int) {
	for length = 2; length < len(tokens) && tokens[length].text != ")"; length++ {
	}
	if _, header := p.find(tokens[0].file, tokens[2:length]); header != nil {
		tokens[0].file.rewrites[tokens[0].first], answer = "gplan_found", truth(true)
	}
	return answer, length + 1
}
