package corpus

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/stages"
)

// A GoldSpan is a span in a gold file. Its offsets are in the task's offset unit.
type GoldSpan struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Label string `json:"label"`
}

// EncodeWithFields returns a record as one line of JSON with the given top-level fields set. The other
// fields are copied as raw JSON, which preserves their order and the precision of large numbers.
func EncodeWithFields(record *stages.Record, fields map[string]any) (json.RawMessage, error) {
	var members []string
	for key, value := range jsonpath.ParseValue(record.Input.JSON).IterateChildren() {
		if _, isReplaced := fields[key.GetText()]; !isReplaced {
			members = append(members, key.GetRaw()+":"+value.GetRaw())
		}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		member, err := json.Marshal(map[string]any{key: fields[key]})
		if err != nil {
			return nil, err
		}
		members = append(members, string(member[1:len(member)-1]))
	}
	var line bytes.Buffer
	err := json.Compact(&line, []byte("{"+strings.Join(members, ",")+"}"))
	return line.Bytes(), err
}
