package export

import (
	"bytes"
	"encoding/json"
)

// formatJSON returns value as JSON on one line, without HTML escapes.
func formatJSON(value any) string {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // cannot fail for maps and structs of strings and finite numbers
	return string(bytes.TrimSpace(buffer.Bytes()))
}
