package label_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

// The expected matches follow from the matching rules in docs/task-file.md.
func TestSet_MatchesEquivalentSpellingsOfPhrases(t *testing.T) {
	for _, testCase := range []struct {
		phrases, text, expected string
		isPhraseRule            bool // the rule is defined on whole words, so it does not apply to a regex
	}{
		{phrases: "Gießen|fussball", text: "GIESSEN Fußball", expected: "GIESSEN|Fußball"},
		{phrases: "İzmir", text: "izmir IZMIR i\u0307zmir", expected: "izmir|IZMIR|i\u0307zmir"},
		{phrases: "wi-fi|ｏｆｆｅｒ", text: "Ｗｉ\u2011ﬁ oﬀer 𝐨𝐟𝐟𝐞𝐫", expected: "Ｗｉ\u2011ﬁ|oﬀer|𝐨𝐟𝐟𝐞𝐫"},
		{phrases: "acme|102", text: "Acme™ 10²", expected: "Acme"},
		{phrases: "pay\u00adment due|ment", text: "\ufeffp\u200bay\u2060ment \u200b due\u200e.", expected: "p\u200bay\u2060ment \u200b due"},
		{phrases: "pay|ment", text: "pay\u200bment pay\u00adment", expected: "", isPhraseRule: true},
		{phrases: "☎\ufe0f|✈", text: "☎ ✈\ufe0f", expected: "☎|✈\ufe0f"},
		{phrases: "🇪🇸", text: "🇩🇪🇸🇪 🇩🇪🇪🇸", expected: "🇪🇸"},
		{phrases: "👨|🍳|🏴|1|#", text: "👨\u200d🍳 🏴\U000e0067\U000e0062\U000e007f 1\ufe0f\u20e3 #\u20e3", expected: ""},
		{phrases: "👨\u200d🍳|1\ufe0f\u20e3", text: "👨🍳 👨🏿\u200d🍳 1\u20e3", expected: "👨🏿\u200d🍳|1\u20e3"},
		{phrases: "👏👏 ok", text: "👏🏽👏🏽 ok", expected: "👏🏽👏🏽 ok"},
		{phrases: "👏🏽|🏿", text: "👏 👏🏿 👏🏽", expected: "👏🏽"},
		{phrases: "can|don|t|re|s", text: "can't DON’T can´t we're it's, 're' can", expected: "re|can", isPhraseRule: true},
		{phrases: "can't|anna|we|amour", text: "can’t Anna's we're l'amour", expected: "can’t|Anna|we|amour", isPhraseRule: true},
		{phrases: "neil|clock", text: "O'Neil o'clock Neil", expected: "Neil", isPhraseRule: true},
		{phrases: "late fee|late", text: "_late fee_ __late__ <b>late</b> **late**", expected: "late fee|late|late|late"},
		{phrases: "late|fee|max_age", text: "late_fee late__fee _max_age_", expected: "max_age", isPhraseRule: true},
		{phrases: "ไม", text: "ไม่", expected: "", isPhraseRule: true},
	} {
		phrases := strings.Split(testCase.phrases, "|")
		config := newConfig()
		config.ReadGazetteer = func(string) (string, error) { return strings.Join(phrases, "\n"), nil }
		specs := map[string]label.Spec{"keywords": {Keywords: phrases}, "gazetteer": {Gazetteer: values{"phrases"}}}
		if !testCase.isPhraseRule {
			specs["regex"] = label.Spec{Regex: strings.ReplaceAll(regexp.QuoteMeta(testCase.phrases), `\|`, "|")}
		}
		for kind, spec := range specs {
			spec.Name, spec.Label = "lf", "E"
			actual := formatSpanVotes(t, mustCompileSet(t, config, spec), newInput(testCase.text, ""))
			testutil.AssertEqual(t, kind+" on "+testCase.text, actual, testCase.expected)
		}
	}
}

func TestCompileSet_RejectsUnmatchableLFsUnlessAllowed(t *testing.T) {
	for expected, spec := range map[string]label.Spec{
		"can never match":           {Label: "yes", Regex: `costs $5`},
		"invalid repeat count":      {Label: "yes", Regex: `costs.{,2000}`},
		"check the positions":       {Label: "yes", Expr: `text matches "a^b"`},
		"matches only whitespace":   {Label: "E", Regex: `\n\n`},
		"only invisible characters": {Label: "yes", Keywords: values{"\u200b\ufe0f"}},
		"has no phrase":             {Label: "yes", Gazetteer: values{"invisible"}},
	} {
		spec.Name = "lf"
		config := newConfig()
		config.ReadGazetteer = func(string) (string, error) { return "\u00ad\n", nil }
		_, err := label.CompileSet(config, []label.Spec{spec})
		testutil.AssertErrorContains(t, err, expected)
		config.AllowsUnmatchableLFs = true
		votes := mustApplyLFs(t, mustCompileSet(t, config, spec), newInput("costs $5\n\n\u200b\ufe0f \u00ad", ""))
		testutil.AssertEqual(t, "vote count", len(votes.Classes)+len(votes.Spans), 0)
	}
}
