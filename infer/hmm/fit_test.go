package hmm

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// The expected values in this file are computed manually.

// newExample splits text at white space.
func newExample(text string, votes ...label.SpanVote) infer.Example {
	example := infer.Example{Text: text, Spans: votes}
	end := 0
	for word := range strings.FieldsSeq(text) {
		start := end + strings.Index(text[end:], word)
		end = start + len(word)
		example.Tokens = append(example.Tokens, tokenize.Token{Range: tokenize.Range{Start: start, End: end}, Text: word, Lower: strings.ToLower(word)})
	}
	return example
}

func newEntityVote(lf, start, end int) label.SpanVote {
	return label.SpanVote{LF: lf, Label: 1, Start: start, End: end}
}

// newPersonSet returns a training set in which LF 0 votes on the name after "Agent" and LF 1 on the name after "regards".
func newPersonSet() *infer.TrainingSet {
	lf := label.LF{Label: "PERSON", IsSpanLevel: true}
	set := &infer.TrainingSet{Schema: infer.Schema{Entities: []string{"PERSON"}, LFs: []label.LF{lf, lf}}}
	prefix := strings.Repeat("the box has not come and ", 4) // 24 tokens
	for i := range 600 {
		name := fmt.Sprintf("Mar%c%ca", 'a'+i%26, 'a'+i/26)
		set.Examples = append(set.Examples, []infer.Example{
			newExample(prefix+"we asked Agent "+name+" about it", newEntityVote(0, 27, 28)),
			newExample(prefix+"kind regards "+name, newEntityVote(1, 26, 27)),
			newExample(prefix+"regards "+name, newEntityVote(1, 25, 26)),
			newExample(prefix + "that is all"),
		}[i%4])
	}
	return set
}

func TestFamilies_PredictAndExplainSpanAfterCapitalizedWord(t *testing.T) {
	example := newExample("we told Agent Okafor twice", newEntityVote(0, 3, 4))
	for _, family := range []infer.Family{NewFamily(), NewFusedFamily()} {
		model := infertest.FitAndReload[infer.SpanModel](t, family, newPersonSet())
		prediction := model.PredictSpans(&example)
		infertest.AssertEqual(t, family.Name+" label sequence", prediction.Labels, []int{0, 0, 0, 1, 0})
		explanations := model.(infer.TokenExplainer).ExplainTokens(&example)
		for i := range example.Tokens {
			actual := infer.ApplySoftmax(infertest.SumContributions(explanations[i], 2))
			infertest.RequireClose(t, "softmax of the contributions", actual, prediction.GetMarginal(i), 1e-9)
		}
		infertest.AssertEqual(t, "kind of the second contribution", explanations[3][1].Kind, infer.VoteContribution)
		infertest.AssertEqual(t, "label count of an empty example", len(model.PredictSpans(&infer.Example{}).Labels), 0)
	}
}

func TestFusedModel_DetectsNameWithoutVote(t *testing.T) {
	model, err := FitFusedModel(t.Context(), newPersonSet())
	testutil.RequireNoError(t, err)
	example := newExample("kind regards Marzza")
	infertest.AssertEqual(t, "fused label sequence", model.PredictSpans(&example).Labels, []int{0, 0, 1})
	infertest.AssertEqual(t, "HMM label sequence", model.Model.PredictSpans(&example).Labels, []int{0, 0, 0})
}

func TestFusedModel_TrimsCommonWordsFromProperNames(t *testing.T) {
	model := FusedModel{
		Model: Model{
			IsProperName:   []bool{false, true},
			AbstainScores:  []float64{-10, 0, 0}, // every token is decoded as part of the entity
			InitialWeights: []float64{1, 1, 0},
			Transitions:    []float64{1, 1, 0, 1, 0, 1, 1, 0, 1},
		},
		LogPrior: make([]float64, 3),
		Words:    []string{"2", "of", "van"},
		Lexicon:  infer.Floats{0.9, 0, 0.9, 0, 0.2, 0.7},
	}
	testutil.RequireNoError(t, model.InitModel(infer.Schema{Entities: []string{"A"}}))
	example := newExample("of van Bank of Spain 2 of")
	infertest.AssertEqual(t, "label sequence", model.PredictSpans(&example).Labels, []int{0, 1, 1, 1, 1, 1, 0})
}

func TestFitModel_GoldLabelsOverrideVotes(t *testing.T) {
	set := newPersonSet()
	example := set.Examples[1]
	for range 2000 {
		set.Gold = append(set.Gold, infer.GoldExample{Example: example, Labels: make([]int, len(example.Tokens))})
	}
	model, err := FitModel(t.Context(), set)
	testutil.RequireNoError(t, err)
	infertest.AssertEqual(t, "label of the token that LF 1 votes on", model.PredictSpans(&example).Labels[26], 0)
}

func TestFamilies_ReturnContextError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, family := range []infer.Family{NewSingleFamily(), NewFamily(), NewFusedFamily()} {
		_, err := family.FitModel(ctx, generateTrainingSet([]string{"A"}, false))
		infertest.AssertEqual(t, family.Name+" error", err, context.Canceled)
	}
}

func TestInit_NamesInvalidField(t *testing.T) {
	set := generateTrainingSet([]string{"A"}, true)
	for expected, corruptModel := range map[string]func(*FusedModel){
		"name_like has length 0, expected 3":   func(m *FusedModel) { m.IsProperName = nil },
		"silent has length 0, expected 5":      func(m *FusedModel) { m.AbstainScores = nil },
		"cuts has length 0, expected 1":        func(m *FusedModel) { m.BoundaryExemptions = nil },
		"start has length 0, expected 5":       func(m *FusedModel) { m.InitialWeights = nil },
		"moves has length 0, expected 25":      func(m *FusedModel) { m.Transitions = nil },
		"votes has length 0, expected 1":       func(m *FusedModel) { m.VoteScores = nil },
		"votes[0] has length 0, expected 5":    func(m *FusedModel) { m.VoteScores[0] = nil },
		"votes[0][2] has length 0, expected 5": func(m *FusedModel) { m.VoteScores[0][2] = nil },
		"log_prior has length 0, expected 5":   func(m *FusedModel) { m.LogPrior = nil },
		"lexicon has length 0, expected 9":     func(m *FusedModel) { m.Words, m.Lexicon = []string{"a", "b", "c"}, nil },
		"tagger.weights has length 0":          func(m *FusedModel) { m.Tagger.Weights = nil },
		"tagger.buckets[0] is 262144":          func(m *FusedModel) { m.Tagger.Buckets[0] = 1 << 18 },
	} {
		model, err := FitFusedModel(t.Context(), set)
		testutil.RequireNoError(t, err)
		corruptModel(model)
		testutil.AssertErrorContains(t, model.InitModel(set.Schema), expected)
	}
	testutil.AssertErrorContains(t, new(SingleAccuracyModel).InitModel(set.Schema), "start has length 0, expected 3")
}

func TestTrainer_InitializesFromRedundancyWeightedVote(t *testing.T) {
	// LFs 0 and 1 are duplicates, LF 2 agrees with no other LF, and LF 3 never votes.
	example := newExample("a b c", newEntityVote(0, 0, 2), newEntityVote(1, 0, 2), label.SpanVote{LF: 2, Start: 0, End: 1})
	tr := newTrainer(&infer.TrainingSet{Schema: infer.Schema{Entities: []string{"A"}, LFs: make([]label.LF, 4)}, Examples: []infer.Example{example}})
	infertest.AssertEqual(t, "weight vector", tr.redundancyWeights, []float64{0.5, 0.5, 1, 1})
	transitionCounts := make([]float64, 9)
	infertest.AssertEqual(t, "posterior matrix", tr.computeInitialPosteriors(tr.sequences[0], transitionCounts), []float64{0.5, 0.5, 0, 0, 0.5, 0.5, 1, 0, 0})
	infertest.AssertEqual(t, "transition count matrix", transitionCounts, []float64{0, 0.25, 0.25, 0.5, 0.25, 0.25, 0.5, 0, 0})
}

func TestTrainer_TrimsStopWordThatOtherLFsExclude(t *testing.T) {
	conflict := newExample("the Netherlands", newEntityVote(0, 0, 2), newEntityVote(1, 1, 2))
	for conflictCount, expected := range map[int][]string{3: nil, 4: {"the"}} {
		examples := slices.Repeat([]infer.Example{conflict}, conflictCount)
		for i := range minTextCount {
			examples = append(examples, newExample(strings.Repeat("the ", i+1)))
		}
		tr := newTrainer(&infer.TrainingSet{Schema: infer.Schema{Entities: []string{"A"}, LFs: make([]label.LF, 2)}, Examples: examples})
		infertest.AssertEqual(t, "stop word set", tr.stopWords, map[string]bool{"the": true})
		infertest.AssertEqual(t, "TrimmedStopWords", tr.model.TrimmedStopWords, expected)
	}
	model := Model{TrimmedStopWords: []string{"the"}}
	outsideVote := label.SpanVote{LF: 2, Start: 0, End: 3}
	example := newExample("The Netherlands the", newEntityVote(0, 0, 3), newEntityVote(1, 0, 1), outsideVote)
	infertest.AssertEqual(t, "vote list", model.trimVotes(&example), []label.SpanVote{newEntityVote(0, 1, 2), outsideVote})
}

func TestBuildSequence_LinksTitleCaseWords(t *testing.T) {
	model := Model{IsProperName: make([]bool, 2), BoundaryExemptions: [][2]bool{{true, false}}}
	example := newExample("Dr. J. Rao NASA and Agent Okafor Jr", newEntityVote(0, 6, 7))
	infertest.AssertEqual(t, "transition kind list", model.buildSequence(&example).transitionKinds, []uint8{0, 0, 1, 0, 0, 0, 0, 1})
}

func TestClassifyCase_ReturnsClassOrFirstRune(t *testing.T) {
	for word, expected := range map[string]uint64{
		"NASA": allCapitals, "É": initialCapital, "Rao": initialCapital, "iPhone": innerCapital, "3rd": lowerCase, "42": initialDigit, "?!": '?',
	} {
		infertest.AssertEqual(t, "case class of "+word, classifyCase(word), expected)
	}
}

func TestFeatures_UseRuneAffixesAndFNV(t *testing.T) {
	actual := []string{getPrefix("éàüx", 3), getPrefix("é", 3), getSuffix("xéà", 2), getSuffix("é", 2)}
	infertest.AssertEqual(t, "affix list", actual, []string{"éàü", "é", "éà", "é"})
	hash := fnv.New64a()
	hash.Write([]byte("café"))
	infertest.AssertEqual(t, "hash", hashString("café"), hash.Sum64()|1)
}
