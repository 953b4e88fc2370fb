package files

import (
	"encoding/json/jsontext"
	"fmt"
)

// appendKey starts a member of a JSON object. A nil object is opened first.
func appendKey(object []byte, key string) []byte {
	separator := byte(',')
	if object == nil {
		separator = '{'
	}
	return append(appendString(append(object, separator), key), ':')
}

// appendString appends text as a JSON string. It preserves invalid UTF-8, which the decode stage reports.
func appendString(dst []byte, text string) []byte {
	quoted, err := jsontext.AppendQuote(dst, text)
	if err == nil {
		return quoted
	}
	dst = append(dst, '"')
	for _, character := range []byte(text) {
		if character < ' ' || character == '"' || character == '\\' {
			dst = fmt.Appendf(dst, `\u%04x`, character)
		} else {
			dst = append(dst, character)
		}
	}
	return append(dst, '"')
}

// appendStringsMember appends a member whose value is texts, unless texts is empty.
func appendStringsMember(object []byte, key string, texts []string) []byte {
	if len(texts) == 0 {
		return object
	}
	object = append(appendKey(object, key), '[')
	for _, text := range texts {
		object = append(appendString(object, text), ',')
	}
	object[len(object)-1] = ']'
	return object
}
