package redact

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/tokenize"
)

func newMention(text, value string) []Mention {
	start := strings.Index(text, value)
	return []Mention{{tokenize.Range{Start: start, End: start + len(value)}, "X"}}
}

func TestReplaceMentions_FindsOtherSpellings(t *testing.T) {
	for _, test := range []struct{ value, text, expected string }{
		{"Ann", "ANN's annual plan, ann_1", "[X]'s annual plan, [X]_1"},
		{"4111 1111 1111 1111", "ref4111111111111111x 4111-1111-1111-1111", "ref[X]x [X]"},
		{"+1 (555) 010-0199", "+1 555 010 0199.", "[X]."},
		{"zoë@example.com", `{"to":"zo\u00eb\u0040example.com"} ?to=zo%C3%AB%40example.com&a`, `{"to":"[X]"} ?to=[X]&a`},
		{"Zoë", "Zoe\u0308, Zoe, Z\u00adoë", "[X], [X], [X]"},
		{"Nancy", `C:\nancy a\nNancy`, `C:\[X] a\n[X]`},
		{"田中", "私は田中です", "私は[X]です"},
		{"12345", "912345 12345", "912345 [X]"},
		{"Ann", "\xffAnn\xfe", "\xff[X]\xfe"},
	} {
		actual := ReplaceMentions([]string{test.value, test.text}, newMention(test.value, test.value))
		testutil.AssertEqual(t, test.text, []string{actual[0].Redacted, actual[1].Redacted}, []string{"[X]", test.expected})
	}
}

func TestReplaceMentions_FindsPartOfWordIfMentionIsOne(t *testing.T) {
	actual := ReplaceMentions([]string{"pin 991234", "pin 991234"}, newMention("pin 991234", "1234"))
	testutil.AssertEqual(t, "copy of the text", actual[1].Redacted, "pin 99[X]")
}

func TestJSONDocument_ReplacesOnlyRedactedTexts(t *testing.T) {
	const text = "Ann Lee 4111111111111111"
	document, _ := ParseJSON(`{"tokens": ["to","Ann", "Lee"],"n":1.50,"card" : 4111111111111111,"ann lee":{"a":"\u0041nn\nLee\u0021"},"b":"\u0021"}`)
	redacted := ReplaceMentions(append([]string{text}, document.Texts...), append(newMention(text, "Ann Lee"), newMention(text, "4111111111111111")...))
	testutil.AssertEqual(t, "JSON", document.ReplaceTexts(redacted[1:]), `{"tokens": ["to","[X]", "[X]"],"n":1.50,"card" : "[X]","[X]":{"a":"[X]!"},"b":"\u0021"}`)
}

func TestText_MapsRangesOutward(t *testing.T) {
	const text = "to Ann Lee, now"
	redacted := ReplaceMentions([]string{text}, newMention(text, "Ann Lee"))[0]
	for original, expected := range map[string]string{"to ": "to ", "Ann Lee": "[X]", "Lee,": "[X],", "o Ann": "o [X]", ", now": ", now"} {
		testutil.AssertEqual(t, original, redacted.GetExcerpt(newMention(text, original)[0].Range), expected)
	}
}

func TestReplaceMentions_RemovesValueFromAnyContext(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		generator := testutil.GenerateUnicodeText()
		value := "user" + generator.Draw(t, "middle") + "name"
		text := generator.Draw(t, "prefix") + value + generator.Draw(t, "suffix")
		for _, redacted := range ReplaceMentions([]string{value, text}, newMention(value, value)) {
			if strings.Contains(redacted.Redacted, "user") || !utf8.ValidString(redacted.Redacted) {
				t.Fatalf("redacted text is %q, expected valid UTF-8 without %q", redacted.Redacted, value)
			}
		}
	})
}
