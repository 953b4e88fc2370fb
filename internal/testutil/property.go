package testutil

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// CheckProperty runs a property test. Its seed and check count are fixed, unless -rapid.seed or
// -rapid.checks is set.
func CheckProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if rapidFlag := flag.Lookup(name); rapidFlag.Value.String() == rapidFlag.DefValue {
			RequireNoError(t, rapidFlag.Value.Set(value))
		}
	}
	rapid.Check(t, property)
}

// GenerateUnicodeText generates valid UTF-8 from fragments that are edge cases for tokenizers.
func GenerateUnicodeText() *rapid.Generator[string] {
	fragments := rapid.SampledFrom([]string{
		" ", " ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\u200b", "\ufeff", "\x00", "\u200d", "\ufe0f",
		"a", "I", "Dr", "the", "n't", "'s", "0", "12", "İ", "ı", "ſ", "ß", "Ⱥ", "é", "e\u0301", "\u0301", "\u0323", "\u212b",
		"東", "。", "한", "\u1112\u1161", "ก", "🎉", "👩", "🏽", "’", "“", "—", "…",
		".", ".", ",", "!", "?", "(", ")", "'", `"`, "-", "*", "$", "@", ":", "/", "http://", "www.", "<", "\ufffd",
	})
	return rapid.Map(rapid.SliceOfN(fragments, 0, 24), func(parts []string) string { return strings.Join(parts, "") })
}

// GenerateRegex generates patterns over a few ASCII characters, so that short texts often match them.
func GenerateRegex() *rapid.Generator[string] {
	atom := rapid.SampledFrom([]string{
		"a", "b", "k", "s", "K", "ab", "ask", "1", `\.`, "a b", `\s`, ".", `\w`, `\W`, `\d`, "[ab]", "[^a]", `[^\w]`,
		`\b`, `\B`, "^", "$", "( |^)", "( |$)", "(?-i:K)", `\W*`, `[^\w]+`, `\W*( |$)`,
	})
	var drawPattern func(t *rapid.T, depth int) string
	drawPattern = func(t *rapid.T, depth int) string {
		if depth == 0 {
			return atom.Draw(t, "atom")
		}
		switch rapid.IntRange(0, 4).Draw(t, "kind") {
		case 0:
			return "(" + drawPattern(t, depth-1) + "|" + drawPattern(t, depth-1) + ")"
		case 1:
			return "(?:" + drawPattern(t, depth-1) + ")" + rapid.SampledFrom([]string{"?", "*", "+", "{2}", "{1,2}"}).Draw(t, "repeat")
		}
		return drawPattern(t, depth-1) + drawPattern(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	}
	return rapid.Custom(func(t *rapid.T) string { return drawPattern(t, rapid.IntRange(0, 3).Draw(t, "depth")) })
}
