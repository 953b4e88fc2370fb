package redact

import (
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/tokenize"
)

// A JSONDocument has the texts of a JSON value: its strings and numbers in order, and then its member names.
type JSONDocument struct {
	Texts  []string
	source string
	ranges []tokenize.Range // of each text in source
}

// ParseJSON returns the texts of source, and false if it is not valid JSON.
func ParseJSON(source string) (*JSONDocument, bool) {
	values, names := &JSONDocument{source: source}, &JSONDocument{}
	decoder := jsontext.NewDecoder(strings.NewReader(source), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for decoder.InputOffset() == 0 || decoder.StackDepth() > 0 {
		previousEnd := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, false
		}
		if token.Kind() != '"' && token.Kind() != '0' {
			continue
		}
		end := int(decoder.InputOffset())
		document := values
		if container, tokenCount := decoder.StackIndex(decoder.StackDepth()); container == '{' && tokenCount%2 == 1 {
			document = names
		}
		document.Texts = append(document.Texts, token.String())
		document.ranges = append(document.ranges, tokenize.Range{Start: end - len(strings.TrimLeft(source[previousEnd:end], " \t\r\n,:")), End: end})
	}
	values.Texts, values.ranges = append(values.Texts, names.Texts...), append(values.ranges, names.ranges...)
	return values, true
}

// ReplaceTexts returns the JSON value with the redacted form of each of its Texts. A redacted number becomes a
// string, and all other bytes are unchanged.
func (d *JSONDocument) ReplaceTexts(texts []Text) string {
	var modifiedIndexes []int
	for i := range texts {
		if texts[i].IsModified() {
			modifiedIndexes = append(modifiedIndexes, i)
		}
	}
	slices.SortFunc(modifiedIndexes, func(a, b int) int { return d.ranges[a].Start - d.ranges[b].Start })
	var output []byte
	copiedEnd := 0
	for _, i := range modifiedIndexes {
		output, _ = jsontext.AppendQuote(append(output, d.source[copiedEnd:d.ranges[i].Start]...), texts[i].Redacted) // the decoder returns valid UTF-8
		copiedEnd = d.ranges[i].End
	}
	return string(output) + d.source[copiedEnd:]
}
