package machine

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// instructionCase is a kernel that turns four words for each thread into one.
type instructionCase struct {
	name, entry, body string
	inputs            [4]string
	// approximate, if it is a float type, is that of a result that is compared within a tolerance.
	approximate dataType
}

// caseModule is PTX text and the cases that it holds.
type caseModule struct {
	text  string
	cases []instructionCase
}

const header = ".version 8.3\n.target sm_90\n.address_size 64\n"

const caseKernel = `
.visible .entry %s(.param .u64 in, .param .u64 out)
{
.reg .b32 %%t, %%i, %%n;
.reg .b64 %%input, %%global, %%wide, %%word;
ld.param.u64 %%input, [in];
ld.param.u64 %%global, [out];
mov.u32 %%t, %%tid.x;
mov.u32 %%n, %%ctaid.x;
mad.lo.u32 %%i, %%n, 128, %%t;
mad.wide.u32 %%input, %%i, 32, %%input;
mad.wide.u32 %%global, %%i, 8, %%global;
mov.b64 %%wide, 0;
%s
st.global.b64 [%%global], %%wide;
}
`

const snippetStart = `
.reg .pred %p<4>;
.reg .b16 %h<4>;
.reg .b32 %r<8>, %lane;
.reg .b64 %q<4>, %shared, %local, %generic;
.shared .align 8 .b8 own[1024];
.local .align 8 .b8 private[8];
mov.u32 %lane, %laneid;
mov.u64 %shared, own;
mad.wide.u32 %shared, %t, 8, %shared;
cvta.shared.u64 %generic, %shared;
mov.u64 %local, private;
`

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// multiplyOut expands each {a,b}.
func multiplyOut(pattern string) (names []string) {
	before, rest, found := strings.Cut(pattern, "{")
	if !found {
		return []string{pattern}
	}
	choices, after, _ := strings.Cut(rest, "}")
	for choice := range strings.SplitSeq(choices, ",") {
		names = append(names, multiplyOut(before+choice+after)...)
	}
	return names
}

// registerType is the type of a register that can hold a value.
func registerType(name string) string {
	t, _ := typeNamed(strings.Replace(name, "small", "u32", 1))
	if t.isPredicate() {
		return "pred"
	}
	return fmt.Sprint("b", max(16, 8*t.size()))
}

func declareInput(register, typeName string, index int) string {
	text := fmt.Sprintf(".reg .%s %s;\n", registerType(typeName), register)
	if typeName == "pred" {
		return text + fmt.Sprintf("ld.global.u32 %%n, [%%input+%d];\nand.b32 %%n, %%n, 1;\nsetp.ne.u32 %s, %%n, 0;\n", 8*index, register)
	}
	return text + fmt.Sprintf("ld.global.%s %s, [%%input+%d];\n", registerType(typeName), register, 8*index)
}

func collectResult(register, typeName string, truth int) string {
	text := fmt.Sprintf("cvt.u64.u%s %%word, %s;\n", registerType(typeName)[1:], register)
	if typeName == "pred" {
		text = fmt.Sprintf("selp.b64 %%word, %d, 0, %s;\n", truth, register)
	}
	return text + "xor.b64 %wide, %wide, %word;\n"
}

func formCase(name string, operands []string) instructionCase {
	name, approximate := strings.CutPrefix(name, "~")
	types := slices.DeleteFunc(strings.Split(name, "."), func(m string) bool { _, ok := typeNamed(m); return !ok })
	resolve := strings.NewReplacer("T", types[len(types)-1], "F", types[0]).Replace
	c := instructionCase{name: name, inputs: [4]string{"b32", "b32", "b32", "b32"}}
	if approximate {
		c.approximate, _ = typeNamed(types[0])
	}
	var results, sources []string
	var collect string
	for k, result := range strings.Split(resolve(operands[0]), "|") {
		results = append(results, fmt.Sprint("result", k))
		c.body += fmt.Sprintf(".reg .%s %s;\n", registerType(result), results[k])
		collect += collectResult(results[k], result, 1<<k)
	}
	for k, operand := range operands[1:] {
		source, immediate := strings.CutPrefix(operand, "#")
		if !immediate {
			source, c.inputs[k] = fmt.Sprint("source", k), resolve(operand)
			c.body += declareInput(source, c.inputs[k], k)
		}
		sources = append(sources, source)
	}
	c.body += fmt.Sprintf("%s %s, %s;\n%s", name, strings.Join(results, "|"), strings.Join(sources, ", "), collect)
	return c
}

// snippetCases also defines $P, the register that points into space $S, and $B, the bit type as wide as $T.
func snippetCases(name, body string, variables []string, values map[string]string) (cases []instructionCase) {
	if len(variables) > 0 {
		variable, choices, _ := strings.Cut(variables[0], "=")
		for choice := range strings.SplitSeq(choices, ",") {
			values[variable] = choice
			cases = append(cases, snippetCases(name, body, variables[1:], values)...)
		}
		return cases
	}
	t := cmp.Or(values["T"], "b32")
	if values["T"] != "" {
		name += "." + t
	}
	derived := map[string]string{"P": strings.TrimPrefix(values["S"], "."), "B": registerType(t), "T": t}
	expand := func(text string) string {
		return os.Expand(text, func(variable string) string { return cmp.Or(values[variable], derived[variable]) })
	}
	start := snippetStart + declareInput("%a", t, 0) + declareInput("%b", t, 1) + declareInput("%c", t, 2) + ".reg .${B} %d;\nmov.${B} %d, 0;\n"
	start = strings.ReplaceAll(start, "${B}", registerType(t))
	return []instructionCase{{name: expand(name), inputs: [4]string{t, t, t, t}, body: start + expand(body) + collectResult("%d", t, 1)}}
}

func moduleOf(declarations string, cases []instructionCase) caseModule {
	var text strings.Builder
	text.WriteString(header + declarations)
	for i := range cases {
		cases[i].entry = fmt.Sprint("case", i)
		fmt.Fprintf(&text, caseKernel, cases[i].entry, cases[i].body)
	}
	return caseModule{text.String(), cases}
}

func caseModules(t testing.TB) (modules []caseModule) {
	var forms, snippets []instructionCase
	for line := range strings.Lines(readFile(t, "testdata/forms.txt")) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			for _, name := range multiplyOut(fields[0]) {
				forms = append(forms, formCase(name, fields[1:]))
			}
		}
	}
	for chunk := range slices.Chunk(forms, 100) {
		modules = append(modules, moduleOf("", chunk))
	}
	sections := txtar.Parse([]byte(readFile(t, "testdata/snippets.txt"))).Files
	for _, section := range sections[1:] {
		heading := strings.Fields(section.Name)
		snippets = append(snippets, snippetCases(heading[0], string(section.Data), heading[1:], map[string]string{})...)
	}
	compiled := caseModule{text: readFile(t, "testdata/kernels.ptx")}
	for _, match := range regexp.MustCompile(`\.entry (\w+)\(\s*\.param \.u64 .*,\s*\.param \.u64 .*\s*\)`).FindAllStringSubmatch(compiled.text, -1) {
		c := instructionCase{name: match[1], entry: match[1], inputs: [4]string{"b32", "b32", "b32", "b32"}}
		if strings.HasSuffix(c.name, "_approx") {
			c.approximate, _ = typeNamed("f32")
		}
		compiled.cases = append(compiled.cases, c)
	}
	return append(modules, moduleOf(string(sections[0].Data), snippets), compiled)
}
