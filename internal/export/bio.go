package export

import (
	"io"

	"github.com/weakstream/weakstream/stages"
)

// A bioWriter writes a JSON line for each record, with its tokens and their IOB2 tags.
type bioWriter struct {
	output io.Writer
	schema stages.OutputSchema
}

type bioLine struct {
	ID     string   `json:"id"`
	Text   string   `json:"text"`
	Tokens []string `json:"tokens"`
	Tags   []string `json:"tags,omitzero"`
	// TagsByLayer replaces Tags if there are several entity layers.
	TagsByLayer map[string][]string `json:"layers,omitzero"`
}

func newBIOWriter(output io.Writer, schema stages.OutputSchema) (Writer, error) {
	return bioWriter{output, schema}, nil
}

func (w bioWriter) WriteRecord(record *stages.Record) error {
	tokens, tagsByLayer := tagTokens(record, &w.schema)
	line := bioLine{ID: record.Result.ID, Text: record.Result.Text, Tokens: tokens, Tags: tagsByLayer[0]}
	if w.schema.EntityLayers != nil {
		line.Tags, line.TagsByLayer = nil, map[string][]string{}
	}
	for i, layer := range w.schema.EntityLayers {
		line.TagsByLayer[layer.Name] = tagsByLayer[i]
	}
	_, err := io.WriteString(w.output, formatJSON(line)+"\n")
	return err
}

func (bioWriter) Close() error { return nil }
