package tensor

import (
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/graph"
)

// checkPreamble refuses to pass over, as a title or header, what may be a damaged first row.
func (tab *table) checkPreamble() error {
	for i, line := range tab.preamble {
		fields := splitFields(nil, line.text, tab.separator)
		if len(fields) == 0 {
			continue
		}
		numbers, nearNumbers := 0, 0
		for _, field := range fields {
			if isNumber(field) {
				numbers++
			} else if isNearNumber(field) {
				nearNumbers++
			}
		}
		full := len(fields) == tab.width
		if full && fields[0] == "" {
			return line.errorf("column 1 is empty; write nan for a missing value, and save a table without its row labels")
		}
		allNear := numbers+nearNumbers == len(fields) && (full || numbers > 0)
		// Between spaces, "Run 7" is a title.
		halfNumbers := full && 2*numbers >= len(fields) && (tab.separator != ' ' || isNumber(fields[0]) || numbers > 1)
		// A lone cell has no neighbours to vouch for it, so its place must: "about 7" just under a header.
		wordyCell := full && tab.width == 1 && i > 0 && tab.preamble[i-1].line == tab.first.line-2 && slices.ContainsFunc(strings.Fields(line.text), isNumber)
		// A header has been seen already, so a line as wide as it with any number is a row.
		underHeader := full && numbers > 0 && tab.separator != ' ' && line.line == tab.first.line-1 && i > 0 &&
			tab.preamble[i-1].line == line.line-1 && len(splitFields(nil, tab.preamble[i-1].text, tab.separator)) == tab.width
		if allNear || halfNumbers || wordyCell || underHeader {
			return firstBadField(line, fields, "; if the line is a title or header, start it with #")
		}
	}
	return nil
}

func firstBadField(line textAt, fields []string, remark string) error {
	column := max(0, slices.IndexFunc(fields, func(field string) bool { return !isNumber(field) }))
	return line.errorf("%w%s", badField(column, fields[column], graph.F64, errNotNumber), remark)
}

// noteGroups looks in the row for a field such as the 050 of 1,050, which nobody writes as a number by itself.
func (tab *table) noteGroups(line textAt) {
	if tab.grouped.line != 0 || tab.separator != ',' && tab.separator != ' ' {
		return
	}
	isDigits := func(text string) bool { return strings.Trim(text, "0123456789") == "" }
	for i, field := range tab.fields[1:] {
		if len(field) < 3 || field[0] != '0' || !isDigits(field[:3]) || len(field) > 3 && field[3] != '.' {
			continue
		}
		whole := strings.TrimLeft(tab.fields[i], "+-")
		if pair := tab.fields[i] + string(tab.separator) + field; len(whole) <= 3 && whole[0] != '0' && isDigits(whole) {
			if strings.Contains(line.text, pair) {
				tab.grouped = textAt{line.line, pair}
			}
			return
		}
	}
}

// checkColumns catches numbers that a separator has split, and a last column that has no values.
func (tab *table) checkColumns() error {
	if tab.grouped.line != 0 {
		return tab.grouped.errorf("%q may be one number: remove the thousands separator if it is, and give the shape if not", tab.grouped.text)
	} else if len(tab.preamble) == 0 {
		return nil
	}
	header := tab.preamble[len(tab.preamble)-1]
	switch names := len(splitFields(nil, header.text, tab.separator)); {
	case header.line != tab.first.line-1:
	case tab.separator == ',' && !tab.marks.seen() && names < tab.width && tab.width <= 2*names:
		return header.errorf("the header has %d columns and the rows have %d, so their commas may be decimal commas: write points if they are, and give the shape if not", names, tab.width)
	case tab.separator != ' ' && names > tab.width && strings.Count(tab.first.text, string(tab.separator)) >= tab.width:
		return tab.first.errorf("%w, or give the shape to leave the column out", badField(tab.width, "", tab.typ, errNotNumber))
	}
	return nil
}

// decimalMarks gathers the evidence of what points and commas mean within a file's numbers.
type decimalMarks struct {
	point, comma markUse
	unmarked     bool
}

type markUse struct {
	first textAt
	// decimal is set once a number shows that the mark does not group thousands.
	decimal bool
}

func (m *decimalMarks) note(number textAt) {
	use, at := &m.point, strings.IndexByte(number.text, '.')
	if at < 0 {
		use, at = &m.comma, strings.IndexByte(number.text, ',')
	}
	if at < 0 {
		m.unmarked = true
		return
	}
	if use.first.line == 0 {
		use.first = number
	}
	if !use.decimal {
		whole, fraction := strings.TrimLeft(number.text[:at], "+-\u2212"), number.text[at+1:]
		use.decimal = whole == "" || whole[0] == '0' || len(whole) > 3 || len(fraction) != 3 || strings.ContainsAny(fraction, "eE")
	}
}

func (m *decimalMarks) seen() bool { return m.point.first.line != 0 || m.comma.first.line != 0 }

// check refuses a file whose numbers can be read in two ways. Semicolons go
// with decimal commas and other separators with points; the opposite needs proof.
func (m *decimalMarks) check(separator byte) error {
	point, comma := m.point.first, m.comma.first
	var doubtful textAt
	switch {
	case point.line != 0 && comma.line != 0:
		return comma.errorf("%q has a comma, but %q on line %d has a point: use one decimal mark, and no thousands separators", comma.text, point.text, point.line)
	case comma.line != 0 && !m.comma.decimal && separator != ';':
		doubtful = comma
	case point.line != 0 && !m.point.decimal && separator == ';' && m.unmarked:
		doubtful = point
	default:
		return nil
	}
	return doubtful.errorf("%q is ambiguous: remove a thousands separator, or add a zero to a decimal fraction", doubtful.text)
}
