package export

import (
	"fmt"
	"io"
	"strings"

	"github.com/weakstream/weakstream/stages"
)

// A conllWriter writes a line for each word with its IOB2 tag in each entity layer, and a blank line after each record.
// Readers split lines at whitespace, so a token that contains whitespace is written as several words, and whitespace in
// an entity name as an underscore.
type conllWriter struct {
	output io.Writer
	schema stages.OutputSchema
}

func newCoNLLWriter(output io.Writer, schema stages.OutputSchema) (Writer, error) {
	entitiesByTag := map[string]string{}
	for _, entity := range schema.Entities {
		tag := formatCoNLLTag(entity)
		if conflictingEntity, ok := entitiesByTag[tag]; ok {
			return nil, fmt.Errorf("the entities %q and %q have the same CoNLL tag %s; rename one, or choose another format", conflictingEntity, entity, tag)
		}
		entitiesByTag[tag] = entity
	}
	return conllWriter{output, schema}, nil
}

func (w conllWriter) WriteRecord(record *stages.Record) error {
	var lines strings.Builder
	tokens, tagsByLayer := tagTokens(record, &w.schema)
	for i, token := range tokens {
		for wordIndex, word := range strings.Fields(token) {
			lines.WriteString(word)
			for _, tags := range tagsByLayer {
				tag := formatCoNLLTag(tags[i])
				if entity, ok := strings.CutPrefix(tag, "B-"); ok && wordIndex > 0 {
					tag = "I-" + entity
				}
				lines.WriteString(" " + tag)
			}
			lines.WriteByte('\n')
		}
	}
	_, err := io.WriteString(w.output, lines.String()+"\n")
	return err
}

func (conllWriter) Close() error { return nil }

func formatCoNLLTag(tag string) string { return strings.Join(strings.Fields(tag), "_") }
