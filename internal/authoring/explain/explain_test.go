package explain

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

func scoreRecords(t *testing.T, labelModel *model.Model, lines string) []*stages.Record {
	t.Helper()
	var sink stages.MemorySink
	_, err := authoringtest.NewInput(lines).ProcessRecords(t.Context(), labelModel.GetChainConfig(), &sink)
	testutil.RequireNoError(t, err)
	return sink.Records
}

func explainText(t *testing.T, labelModel *model.Model, text string) *Explanation {
	t.Helper()
	record := &stages.Record{Value: []byte(text), IsPlainText: true}
	testutil.RequireNoError(t, stages.ProcessRecord(t.Context(), stages.BuildChain(labelModel.GetChainConfig()), record))
	return BuildExplanation(labelModel.Task, labelModel.Scorer, record)
}

func fitExampleModel(t *testing.T, taskSuffix string) *model.Model {
	t.Helper()
	lines := authoringtest.TruncateLines(authoringtest.ReadExampleFile(t, "tickets.jsonl"), 400)
	return authoringtest.FitModel(t, authoringtest.LoadCorpus(t, authoringtest.ReadExampleFile(t, "task.yaml")+taskSuffix, lines))
}

// assertScore checks an attribution against the probabilities in the serialized result, which are rounded to six decimals.
func assertScore(t *testing.T, attribution *Attribution, probabilities map[string]float64) {
	t.Helper()
	var sum float64
	for _, part := range attribution.Parts {
		sum += part.Weight
	}
	authoringtest.AssertNear(t, "sum of the parts", sum, attribution.Score, 1e-4)
	p, q := probabilities[attribution.Label], probabilities[attribution.SecondLabel]
	if attribution.Scale == "probability" {
		authoringtest.AssertNear(t, "score", attribution.Score, p-q, 2e-6)
	} else if min(p, q) > 1e-3 {
		authoringtest.AssertNear(t, "score", attribution.Score, math.Log(p/q), 2e-3)
	}
}

func TestSerializer_PartsSumToScore(t *testing.T) {
	// The inserted billing keyword makes a vote contradict the text of some records.
	lines := strings.ReplaceAll(authoringtest.TruncateLines(authoringtest.ReadExampleFile(t, "test.jsonl"), 60), `"chat","body":"`, `"chat","body":"VAT. `)
	for modelSection, expectedKinds := range map[string][]infer.ContributionKind{
		"{classes: fused, spans: fused}": {
			infer.VoteContribution, infer.WordContribution, infer.EmbeddingContribution,
			infer.PriorContribution, infer.RuleContribution, infer.NeighborContribution,
		},
		"{classes: naive-bayes, spans: hmm}":                    {infer.VoteContribution, infer.NeighborContribution},
		"{classes: majority, spans: majority}":                  {infer.VoteContribution},
		"{classes: majority-mlp, steps: 20, spans: hmm-single}": {infer.VoteContribution, infer.ModelContribution},
	} {
		t.Run(modelSection, func(t *testing.T) {
			labelModel := fitExampleModel(t, "  marginals: true\nmodel: "+modelSection)
			hasKind := map[infer.ContributionKind]bool{}
			for _, record := range scoreRecords(t, labelModel, lines) {
				plainOutput, err := stages.NewResultSerializer(labelModel.GetOutputSchema()).AppendOutput(nil, record)
				testutil.RequireNoError(t, err)
				output, err := NewSerializer(labelModel).AppendOutput(nil, record)
				testutil.RequireNoError(t, err)
				prefix, _, _ := strings.Cut(string(output), `,"explanation":`)
				testutil.AssertEqual(t, "output without the explanation", prefix+"}", string(plainOutput))

				result := authoringtest.DecodeJSON[struct {
					Probs       map[string]float64
					Tokens      []struct{ Probs map[string]float64 }
					Explanation Explanation
				}](t, string(output))
				assertScore(t, result.Explanation.Attribution, result.Probs)
				for i, token := range result.Tokens {
					assertScore(t, result.Explanation.Tokens[i], token.Probs)
				}
				for _, attribution := range append(result.Explanation.Tokens, result.Explanation.Attribution) {
					for _, part := range attribution.Parts {
						hasKind[part.Kind] = true
					}
				}
			}
			for _, kind := range expectedKinds {
				testutil.AssertEqual(t, fmt.Sprint("presence of the kind ", kind), hasKind[kind], true)
			}
		})
	}
}

func TestBuildExplanation_IncludesMatchedText(t *testing.T) {
	explanation := explainText(t, fitExampleModel(t, authoringtest.NoEncoder), "Dr. Rao was Charged  twice and wants a refund")
	part := explanation.Parts[0]
	testutil.AssertEqual(t, "first part", fmt.Sprintf("%s %s %q %v", explanation.Label, part.Name, part.Matches, part.Weight > 0),
		`billing money_back ["Charged  twice" "refund"] true`)
	token := explanation.Tokens[1]
	testutil.AssertEqual(t, "second token", fmt.Sprintf("%s %s %s %v", token.Text, token.Label, token.Parts[0].Name, token.Parts[0].Weight > 0),
		"Rao PERSON after_title true")
}

// With one training record, the model falls back to majority vote.
func TestBuildExplanation_ExplainsSentencesOfFallbackModel(t *testing.T) {
	const task = "input: {unit: sentence}\nclasses: [a, b]\nlfs: [{name: up, label: a, keywords: [up]}, {name: down, label: b, keywords: [down]}]"
	labelModel := authoringtest.FitModel(t, authoringtest.LoadCorpus(t, task, authoringtest.EncodeTexts(t, "It is up. It is down.")))
	var actual string
	for _, sentence := range explainText(t, labelModel, "All is UP. Nothing here. Now Down.").Sentences {
		actual += fmt.Sprintln(sentence.Status, sentence.Score, sentence.Parts)
	}
	testutil.AssertEqual(t, "sentences", actual, "labeled 0.5 [{vote up a [UP] 0.5}]\nno_votes 0 []\nlabeled 0.5 [{vote down b [Down] 0.5}]\n")
}

func TestNewAttribution_SortsPartsAndMergesExcessWords(t *testing.T) {
	predicted := prediction{probabilities: []float64{0.8, 0.2}}
	for i := range 11 { // w0 has weight 0, and is omitted
		predicted.contributions = append(predicted.contributions,
			infer.Contribution{Kind: infer.WordContribution, Text: fmt.Sprint("w", i), Scores: []float64{0, float64(i)}})
	}
	predicted.contributions = append(predicted.contributions, infer.Contribution{Kind: infer.VoteContribution, Scores: []float64{0.5, 0}})
	attribution := newAttribution([]label.LF{{Name: "lf"}}, []string{"a", "b"}, predicted)
	var actual string
	for _, part := range attribution.Parts {
		actual += fmt.Sprintf("%s=%v ", part.Name, part.Weight)
	}
	testutil.AssertEqual(t, "parts", actual, "lf=0.5 w10=-10 w9=-9 w8=-8 w7=-7 w6=-6 w5=-5 w4=-4 w3=-3 (2 more)=-3 ")
	authoringtest.AssertNear(t, "score", attribution.Score, math.Log(4), 1e-12)
}

func TestSerializer_OmitsTextIfTaskDisablesIt(t *testing.T) {
	labelModel := fitExampleModel(t, "  text: false\n  marginals: true\n"+authoringtest.NoEncoder)
	record := scoreRecords(t, labelModel, `{"body":"Dr. Rao was charged twice and wants a refund"}`)[0]
	output, err := NewSerializer(labelModel).AppendOutput(nil, record)
	testutil.RequireNoError(t, err)
	testutil.AssertContains(t, string(output), `"name":"money_back"`, `{"kind":"words","weight":`)
	for _, word := range []string{"Rao", "rao", "charged", "twice", "wants", "refund"} {
		testutil.AssertEqual(t, "presence of "+word, strings.Contains(string(output), word), false)
	}
	result := authoringtest.DecodeJSON[struct {
		Probs       map[string]float64
		Explanation Explanation
	}](t, string(output))
	assertScore(t, result.Explanation.Attribution, result.Probs)
}
