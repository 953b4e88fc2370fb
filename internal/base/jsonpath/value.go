package jsonpath

import (
	"encoding/json/jsontext"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// A Value is a JSON value that refers to the text of its record. The zero Value is an absent field.
type Value struct{ result gjson.Result }

// IsValidJSON reports whether text is exactly one JSON value. It recurses once for each nesting level.
func IsValidJSON(text string) bool { return isPlainStringObject(text) || gjson.Valid(text) }

// ParseValue returns the value of a valid JSON text.
func ParseValue(text string) Value { return Value{gjson.Parse(text)} }

// IsPresent reports whether the field is present, even as null.
func (v Value) IsPresent() bool { return v.result.Exists() }

// IsNull reports whether the value is null or absent.
func (v Value) IsNull() bool { return v.result.Type == gjson.Null }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.result.Type == gjson.String }

// IsNumber reports whether the value is a number.
func (v Value) IsNumber() bool { return v.result.Type == gjson.Number }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.result.IsArray() }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.result.IsObject() }

// GetRaw returns the value's JSON text, or "" for an absent field.
func (v Value) GetRaw() string { return v.result.Raw }

// GetText returns the contents of a string, with an unpaired surrogate as U+FFFD, or "" for another type.
func (v Value) GetText() string {
	// gjson drops the escape sequence that follows an unpaired surrogate.
	if len(v.result.Str)+2 != len(v.result.Raw) && strings.Contains(v.result.Str, "\ufffd") {
		text, _ := jsontext.AppendUnquote(nil, v.result.Raw) // the error only reports the surrogate
		return string(text)
	}
	return v.result.Str
}

// FormatScalar returns the contents of a string, the digits of a number, true or false, or "" for null.
func (v Value) FormatScalar() string { return v.result.String() }

// GetInteger returns the value of an integral number, such as 3 or 3.0, whose magnitude is under 2^31.
func (v Value) GetInteger() (int, bool) {
	const maxMagnitude = 1 << 31
	number := v.result.Num
	if !v.IsNumber() || number <= -maxMagnitude || number >= maxMagnitude {
		return 0, false
	}
	return int(number), float64(int(number)) == number
}

// DecodeAny returns the value as encoding/json decodes it into an empty interface.
func (v Value) DecodeAny() any { return v.result.Value() }

// GetChild returns an object's member by name, or an array's element by decimal index.
func (v Value) GetChild(key string) Value { return Value{v.result.Get(gjson.Escape(key))} }

// IterateChildren yields the name and value of each member of an object, or the index and value of each
// element of an array. It yields a scalar once, with an absent key.
func (v Value) IterateChildren() iter.Seq2[Value, Value] {
	return func(yield func(key, child Value) bool) {
		v.result.ForEach(func(key, child gjson.Result) bool { return yield(Value{key}, Value{child}) })
	}
}

// ListElements returns the elements of an array, or nil for another type.
func (v Value) ListElements() (elements []Value) {
	if !v.IsArray() {
		return nil
	}
	for _, element := range v.IterateChildren() {
		elements = append(elements, element)
	}
	return elements
}

// DescribeType names the value's type for an error message, which must not contain the value.
func (v Value) DescribeType() string {
	switch {
	case v.IsArray():
		return "a list"
	case v.IsObject():
		return "an object"
	case v.result.IsBool():
		return "a boolean"
	case v.IsNumber():
		return "a number"
	case v.IsString():
		return "a string"
	}
	return "null"
}

// ParseEmbeddedJSON returns the value inside a string that contains JSON, as tables store lists, or else v.
func (v Value) ParseEmbeddedJSON() Value {
	if v.IsString() && IsValidJSON(v.GetText()) {
		return ParseValue(v.GetText())
	}
	return v
}
