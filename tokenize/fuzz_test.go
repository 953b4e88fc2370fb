package tokenize_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

func FuzzOffsets(f *testing.F) {
	for _, seed := range []string{"", " a\u0301\u0323  İß’s\r\n", "👩‍👩‍👧 http://a.b/c, don't 東京. Mr. X", "\u1100\u1161\u11a8\u00a0ſ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		for _, normalized := range []tokenize.Normalized{tokenize.NormalizeText(text), tokenize.FoldText(text)} {
			previousStart := 0
			for offset, r := range normalized.Text {
				source := normalized.Source(tokenize.Range{Start: offset, End: offset + utf8.RuneLen(r)})
				if source.Start < previousStart || source.Start >= source.End || !utf8.ValidString(text[source.Start:source.End]) {
					t.Fatalf("byte %d of %+q maps to the invalid source range %v", offset, normalized.Text, source)
				}
				previousStart = source.Start
			}
		}
		doc := analyzer.NewDoc(text)
		previousEnd := 0
		for _, token := range doc.Tagged() {
			if token.Start < previousEnd || token.Start >= token.End || !utf8.ValidString(text[token.Start:token.End]) || token.Tag == "" {
				t.Fatalf("invalid token %+v after offset %d", token, previousEnd)
			}
			previousEnd = token.End
		}
	})
}
