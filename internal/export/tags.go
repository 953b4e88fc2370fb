package export

import (
	"slices"

	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// tagTokens returns the source text of each token, and its IOB2 tag in each entity layer.
func tagTokens(record *stages.Record, schema *stages.OutputSchema) (words []string, tagsByLayer [][]string) {
	tokens := record.ListOutputTokens()
	words = make([]string, len(tokens))
	for i, token := range tokens {
		words[i] = record.Result.Text[token.Start:token.End]
	}
	for range max(1, len(schema.EntityLayers)) {
		tagsByLayer = append(tagsByLayer, slices.Repeat([]string{label.OutsideLabel}, len(tokens)))
	}
	converter := tokenize.OffsetConverter{Text: record.Result.Text, Unit: schema.OffsetUnit}
	for _, span := range record.Result.Spans {
		startByte, _ := converter.ConvertToBytes(span.Start)
		firstIndex, endIndex := tokenize.FindCoveringTokens(tokens, tokenize.Range{Start: startByte, End: startByte + len(span.Text)})
		tags := tagsByLayer[schema.EntityLayers.FindLayer(slices.Index(schema.Entities, span.Label)+1)]
		prefix := "B-"
		for i := firstIndex; i < endIndex; i++ {
			tags[i] = prefix + span.Label
			prefix = "I-"
		}
	}
	return words, tagsByLayer
}
