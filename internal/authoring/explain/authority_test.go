package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/testutil"
)

const authoritativeTask = `
classes: [a, b]
entities: [ID, NAME]
lfs:
  - {name: a1, label: a, keywords: [one]}
  - {name: a2, label: a, keywords: [one]}
  - {name: a_rule, label: a, keywords: [always], authoritative: true}
  - {name: b_rule, label: b, keywords: [never], authoritative: true}
  - {name: name1, label: NAME, regex: 'ann( \w+)?'}
  - {name: name2, label: NAME, regex: 'ann( \w+)?'}
  - {name: veto, label: O, keywords: ['12']}
  - {name: code, label: ID, regex: '\d+', authoritative: true}
  - {name: range, label: ID, regex: '\d+-\d+', authoritative: true}
  - {name: not_name, label: O, keywords: [ann arbor], authoritative: true}
model: {classes: naive-bayes, encoder: none, min_confidence: 0.99, spans: `

func TestAuthoritativeVotes_DecideInEverySpanFamily(t *testing.T) {
	lines := strings.Repeat(authoringtest.EncodeTexts(t, "one ann lee", "never 7 ann", "one never ann 12"), 100)
	for _, family := range model.SpanFamilies.ListNames() {
		labelModel := authoringtest.FitModel(t, authoringtest.LoadCorpus(t, authoritativeTask+family+"}", lines))
		records := scoreRecords(t, labelModel, authoringtest.EncodeTexts(t, "one never ann 12 34 5-6 in ann arbor", "always never"))
		result := records[0].Result
		var spans []string
		for _, span := range result.Spans {
			if span.Label == "ID" || span.Start > 10 {
				spans = append(spans, fmt.Sprint(span.Text, " ", span.Confidence))
			}
		}
		testutil.AssertEqual(t, family+" spans", spans, []string{"12 1", "34 1", "5-6 1"})
		testutil.AssertEqual(t, "class", fmt.Sprint(result.Label, " ", result.Confidence), "b 1")
		testutil.AssertEqual(t, "status of conflicting votes", records[1].Result.Status, "tie")

		explanation := BuildExplanation(labelModel.Task, labelModel.Scorer, records[0])
		for name, attribution := range map[string]*Attribution{"b_rule": explanation.Attribution, "code": explanation.Tokens[3]} {
			if !slices.ContainsFunc(attribution.Parts, func(part Part) bool { return part.Name == name && part.Weight == 1 }) {
				t.Errorf("%s: parts are %v, expected weight 1 for %s", family, attribution.Parts, name)
			}
		}
	}
}
