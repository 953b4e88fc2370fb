package stages

import (
	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// readPair sets input.Pair from the two mention fields. A mention given as text may occur several times,
// in which case the closest pair of occurrences is selected.
func (d *recordDecoder) readPair(input *label.Input) error {
	if d.pairPaths == nil {
		return nil
	}
	var candidates [2][]tokenize.Range
	hasExplicitRanges := true
	for i, path := range d.pairPaths {
		switch value := path.GetValue(input.JSON); {
		case !value.IsPresent():
			return newMissingFieldFault(ReasonBadField, input.JSON, path, "input.pair")
		case value.IsString():
			candidates[i] = label.FindMention(&input.Doc, value.GetText())
			hasExplicitRanges = false
		case value.IsNull():
			hasExplicitRanges = false
		default:
			byteRange, ok := readByteRange(value, &input.Doc)
			if !ok {
				return NewFault(ReasonBadField,
					"the field %q must be a mention's text, or a range [start, end) of tokens (of code points if the task has no input.tokens)", path)
			}
			candidates[i] = []tokenize.Range{byteRange}
		}
	}
	if hasExplicitRanges {
		input.Pair, input.HasPair = [2]tokenize.Range{candidates[0][0], candidates[1][0]}, true
	} else {
		input.Pair, input.HasPair = label.FindClosestPair(candidates[0], candidates[1])
	}
	return nil
}

// readByteRange converts [start, end), in tokens if the record provides them and otherwise in code points.
func readByteRange(value jsonpath.Value, doc *tokenize.Doc) (tokenize.Range, bool) {
	bounds := value.ListElements()
	if len(bounds) != 2 {
		return tokenize.Range{}, false
	}
	start, isStartValid := bounds[0].GetInteger()
	end, isEndValid := bounds[1].GetInteger()
	if !isStartValid || !isEndValid || start < 0 || end <= start {
		return tokenize.Range{}, false
	}
	if doc.HasGivenTokens() {
		tokens := doc.Tokens()
		if end > len(tokens) {
			return tokenize.Range{}, false
		}
		return tokenize.Range{Start: tokens[start].Start, End: tokens[end-1].End}, true
	}
	converter := tokenize.OffsetConverter{Text: doc.Source, Unit: tokenize.Chars}
	start, _ = converter.ConvertToBytes(start)
	end, isEndValid = converter.ConvertToBytes(end)
	return tokenize.Range{Start: start, End: end}, isEndValid
}
