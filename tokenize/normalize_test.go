package tokenize_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/tokenize"
)

// The reference applies each normalization step to the whole text, without fast paths.
func TestNormalized_MatchesReferenceAndMapsToSource(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		text := testutil.GenerateUnicodeText().Draw(t, "text")
		// TestFoldText_MapsEquivalentSpellings covers joiners and selectors, whose removal depends on the context.
		text = strings.NewReplacer("\u200d", "", "\ufe0f", "", "\u200b", "", "\ufeff", "").Replace(text)
		reference := strings.Map(tokenize.NormalizeRune, strings.Join(strings.Fields(norm.NFKC.String(text)), " "))
		if actual := tokenize.NormalizeText(text).Text; actual != reference {
			t.Fatalf("normalized text: actual %q, expected %q", actual, reference)
		}
		folded := tokenize.FoldText(text)
		if expected := norm.NFC.String(cases.Fold().String(strings.Map(tokenize.FoldRune, reference))); folded.Text != expected {
			t.Fatalf("folded text: actual %q, expected %q", folded.Text, expected)
		}
		if actual := tokenize.IsASCII(text); actual != (utf8.RuneCountInString(text) == len(text)) {
			t.Fatalf("IsASCII returned %v, expected %v", actual, !actual)
		}
		start := 0
		for i, word := range strings.Fields(folded.Text) {
			source := folded.Source(tokenize.Range{Start: start, End: start + len(word)})
			if actual, expected := text[source.Start:source.End], strings.Fields(text)[i]; actual != expected {
				t.Fatalf("source of word %d: actual %q, expected %q", i, actual, expected)
			}
			start += len(word) + 1
		}
	})
}

func TestFoldText_MapsEquivalentSpellings(t *testing.T) {
	for text, expected := range map[string]string{
		"Maße MAẞE İz i\u0307z ΟΔΟΣ ᾳ":                               "masse masse iz iz οδοσ αι",
		"Ｐａｙ！ ﬂat 𝐛𝐨𝐥𝐝 Ⓐ e\u2011mail ｶﾞ Ⅳ":                           "pay! flat bold a e-mail ガ iv",
		"Acme™ 10² 1½ 5℃ ℹ ㅋㅠ":                                       "acme™ 10² 1½ 5℃ ℹ ㅋㅠ",
		"\ufeff pay\u00adment \u200b\x1f a\u200db\u200e \u2060":      "payment ab",
		"☎\ufe0f ☎\ufe0e 1\ufe0f\u20e3 👨\u200d":                      "☎ ☎ 1\u20e3 👨",
		"🏳\ufe0f\u200d🌈 🏴\U000e0067\U000e0062\U000e007f a\U000e0067": "🏳\u200d🌈 🏴\U000e0067\U000e0062\U000e007f a",
		"\u200b \u00ad": "",
	} {
		testutil.AssertEqual(t, "folded form of "+text, tokenize.FoldText(text).Text, expected)
	}
}

// Package regexp uses unicode.SimpleFold for (?i).
func TestFoldRune_IsConstantOnSimpleFoldClasses(t *testing.T) {
	for r := range unicode.MaxRune {
		if equivalent := unicode.SimpleFold(r); equivalent != r && tokenize.FoldRune(r) != tokenize.FoldRune(equivalent) {
			t.Errorf("%U and %U fold to different runes", r, equivalent)
		}
	}
}
