package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/gplan-dev/gplan/internal/spans"
)

// The types here are the messages of opentelemetry/proto/trace/v1, less the fields
// that gplan never sets. Their tags give OTLP's JSON, and their methods its protobuf.

// Span is an ended span.
type Span struct {
	TraceID      string     `json:"traceId"`
	SpanID       string     `json:"spanId"`
	ParentSpanID string     `json:"parentSpanId,omitempty"`
	Name         string     `json:"name"`
	Kind         int        `json:"kind"`
	Start        int64      `json:"startTimeUnixNano,string"`
	End          int64      `json:"endTimeUnixNano,string"`
	Attributes   []keyValue `json:"attributes,omitempty"`
	Status       status     `json:"status,omitzero"`
}

type status struct {
	Message string `json:"message"`
	Code    int    `json:"code"`
}

const statusError = 2

type keyValue struct {
	Key   string `json:"key"`
	Value value  `json:"value"`
}

// value has one field set.
type value struct {
	String *string `json:"stringValue,omitempty"`
	Bool   *bool   `json:"boolValue,omitempty"`
	Int    *int64  `json:"intValue,omitempty,string"`
	Array  *array  `json:"arrayValue,omitempty"`
}

type array struct {
	Values []value `json:"values"`
}

func valueOf(v attribute.Value) value {
	switch v.Type() {
	case attribute.BOOL:
		return value{Bool: new(v.AsBool())}
	case attribute.INT64:
		return value{Int: new(v.AsInt64())}
	case attribute.INT64SLICE:
		list := &array{}
		for _, n := range v.AsInt64Slice() {
			list.Values = append(list.Values, value{Int: &n})
		}
		return value{Array: list}
	}
	return value{String: new(v.AsString())}
}

func encodeJSON(resource []keyValue, list []Span) ([]byte, error) {
	type object = map[string]any
	return json.Marshal(object{"resourceSpans": []object{{
		"resource":   object{"attributes": resource},
		"scopeSpans": []object{{"scope": object{"name": spans.Scope}, "spans": list}},
	}}})
}

func encodeProtobuf(resource []keyValue, list []Span) ([]byte, error) {
	scopeSpans := message{}.bytes(1, message{}.text(1, spans.Scope))
	for _, s := range list {
		scopeSpans = scopeSpans.bytes(2, s.protobuf())
	}
	return message{}.bytes(1, message{}.bytes(1, message{}.attributes(1, resource)).bytes(2, scopeSpans)), nil
}

func (s Span) protobuf() message {
	return message{}.id(1, s.TraceID).id(2, s.SpanID).id(4, s.ParentSpanID).text(5, s.Name).varint(6, int64(s.Kind)).
		fixed64(7, s.Start).fixed64(8, s.End).attributes(9, s.Attributes).
		bytes(15, message{}.text(2, s.Status.Message).varint(3, int64(s.Status.Code)))
}

func (v value) protobuf() (m message) {
	switch {
	case v.String != nil:
		return m.text(1, *v.String)
	case v.Bool != nil && *v.Bool:
		return m.varint(2, 1)
	case v.Bool != nil:
		return m.varint(2, 0)
	case v.Int != nil:
		return m.varint(3, *v.Int)
	case v.Array != nil:
		for _, element := range v.Array.Values {
			m = m.bytes(1, element.protobuf())
		}
	}
	return message{}.bytes(5, m)
}

// message is protobuf's wire format. Each method appends a field, by its number.
type message []byte

func (m message) tag(field, wireType uint64) message {
	return binary.AppendUvarint(m, field<<3|wireType)
}

func (m message) varint(field uint64, n int64) message {
	return binary.AppendUvarint(m.tag(field, 0), uint64(n))
}

func (m message) fixed64(field uint64, n int64) message {
	return binary.LittleEndian.AppendUint64(m.tag(field, 1), uint64(n))
}

func (m message) bytes(field uint64, content []byte) message {
	return append(binary.AppendUvarint(m.tag(field, 2), uint64(len(content))), content...)
}

// text mends UTF-8, since a receiver refuses a whole request for one bad string.
func (m message) text(field uint64, text string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(text, "\uFFFD")))
}

func (m message) id(field uint64, digits string) message {
	id, _ := hex.DecodeString(digits) // a Recorder wrote them
	return m.bytes(field, id)
}

func (m message) attributes(field uint64, list []keyValue) message {
	for _, a := range list {
		m = m.bytes(field, message{}.text(1, a.Key).bytes(2, a.Value.protobuf()))
	}
	return m
}
