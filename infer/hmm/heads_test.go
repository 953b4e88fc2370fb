package hmm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
)

// An initialEncoder represents a word by its first letter, from a to f, so that tests choose which words are similar.
type initialEncoder struct {
	isStatic     bool
	subwordCount atomic.Int64
}

func (*initialEncoder) GetDimensionCount() int  { return 7 }
func (*initialEncoder) GetMaxSubwordCount() int { return 10 }
func (e *initialEncoder) IsStatic() bool        { return e.isStatic }

func (*initialEncoder) EncodeWords(words []string, _ int) (ids []int64, offsets []int) {
	for i, word := range words {
		ids, offsets = append(ids, int64(min(6, word[0]-'a'))), append(offsets, i)
	}
	return ids, append(offsets, len(words))
}

func (e *initialEncoder) EmbedTokens(_ context.Context, sequences ...[]int64) (matrices [][]float32, err error) {
	for _, ids := range sequences {
		if len(ids) > e.GetMaxSubwordCount() {
			return nil, fmt.Errorf("the sequence has %d subwords", len(ids))
		}
		matrix := make([]float32, 7*len(ids))
		for i, id := range ids {
			matrix[7*i+int(id)] = 1
		}
		matrices = append(matrices, matrix)
		e.subwordCount.Add(int64(len(ids)))
	}
	return matrices, nil
}

// newDishSet returns a training set in which LF 0 votes on each pair of words that start with a and b. LF 1 votes for O.
func newDishSet() *infer.TrainingSet {
	encoders := &infer.TokenEncoders{Main: &initialEncoder{}, Static: &initialEncoder{isStatic: true}}
	set := &infer.TrainingSet{
		Schema:            infer.Schema{Entities: []string{"DISH"}, LFs: []label.LF{{Label: "DISH", IsSpanLevel: true}, {Label: "O", IsSpanLevel: true}}},
		OpenTokenEncoders: func(context.Context) (*infer.TokenEncoders, error) { return encoders, nil },
	}
	for i := range 60 {
		suffix := strings.Repeat("x", i)
		set.Examples = append(set.Examples, newExample("we eat apple"+suffix+" bread for lunch", newEntityVote(0, 2, 4)), newExample("we eat corn"+suffix+" dip for lunch"))
	}
	return set
}

func listSpanTexts(model infer.SpanModel, example infer.Example) (texts []string) {
	for _, span := range model.PredictSpans(&example).Spans {
		byteRange := example.GetByteRange(span.Start, span.End)
		texts = append(texts, example.Text[byteRange.Start:byteRange.End])
	}
	return texts
}

// assertExplanation checks that the contributions to a token reproduce its marginal, and include one of kind.
func assertExplanation(t *testing.T, model *FusedModel, example infer.Example, tokenIndex int, kind infer.ContributionKind) {
	t.Helper()
	contributions := model.ExplainTokens(&example)[tokenIndex]
	actual := infer.ApplySoftmax(infertest.SumContributions(contributions, model.getLabelCount()))
	infertest.RequireClose(t, "explained marginal", actual, model.PredictSpans(&example).GetMarginal(tokenIndex), 1e-6)
	if !slices.ContainsFunc(contributions, func(contribution infer.Contribution) bool { return contribution.Kind == kind }) {
		t.Errorf("contributions are %v, expected one of kind %s", contributions, kind)
	}
}

func TestHeads_AddSpansThatLFsMiss(t *testing.T) {
	set := newDishSet()
	model := infertest.FitAndReload[*FusedModel](t, NewFusedFamily(), set)
	example := newExample("we eat almond butter for lunch")
	testutil.AssertEqual(t, "spans", listSpanTexts(model, example), []string{"almond butter"})
	assertExplanation(t, model, example, 2, infer.EmbeddingContribution)
	testutil.AssertEqual(t, "spans under a veto", listSpanTexts(model, newExample(example.Text, label.SpanVote{LF: 1, Start: 2, End: 4})), nil)

	encoder := set.TokenEncoders.Main.(*initialEncoder)
	encoder.subwordCount.Store(0)
	filler := strings.Repeat("we eat corn dip for lunch ", 1000)
	testutil.AssertEqual(t, "spans after 6,000 tokens", listSpanTexts(model, newExample(filler+example.Text)), []string{"almond butter"})
	testutil.AssertEqual(t, "encoded subword count, which is that of the last window", encoder.subwordCount.Load(), 6006%64)

	examples := []*infer.Example{new(newExample("")), new(newExample("almond bun")), &example}
	predictions, err := model.PredictSpanBatch(t.Context(), examples)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "prediction in a batch", predictions[2], model.PredictSpans(&example))

	model.Heads.Main.HiddenBias = nil
	testutil.AssertErrorContains(t, model.InitModel(set.Schema), "heads.main.hidden_bias has length 0")
}

func TestHeads_AreOmittedForFormatsAndAuthoritativeLFs(t *testing.T) {
	codeSet, authoritativeSet := newDishSet(), newDishSet()
	for i := range codeSet.Examples {
		codeSet.Examples[i] = newExample(fmt.Sprint("order a", i, " now"), newEntityVote(0, 1, 2))
	}
	authoritativeSet.LFs[0].IsAuthoritative = true
	for _, set := range []*infer.TrainingSet{codeSet, authoritativeSet} {
		model := infertest.FitAndReload[*FusedModel](t, NewFusedFamily(), set)
		testutil.AssertEqual(t, "features", model.GetRequiredFeatures(), label.TokensFeature)
	}
}

// addGold adds records in which the words that start with c and d are a dish too.
func addGold(set *infer.TrainingSet, suffix string) {
	for i := range 30 {
		example := newExample("we eat cream" + strings.Repeat("y", i) + " dip for lunch" + suffix)
		if i%2 == 0 {
			example = newExample("we eat apple"+strings.Repeat("y", i)+" bread for lunch"+suffix, newEntityVote(0, 2, 4))
		}
		set.Gold = append(set.Gold, infer.NewGoldSpanExample(&example, []infer.Span{{Start: 2, End: 4, Label: 1}}))
	}
}

func TestCorrection_LearnsFromGoldAndFitOnlySpans(t *testing.T) {
	goldSet, fitOnlySet := newDishSet(), newDishSet()
	addGold(goldSet, "")
	fitOnlySet.FitLFs = fitOnlySet.LFs[:1]
	for i := 1; i < len(fitOnlySet.Examples); i += 2 {
		fitOnlySet.Examples[i].Fit = &label.FitVotes{Spans: []label.SpanVote{newEntityVote(0, 2, 4)}}
	}
	for _, set := range []*infer.TrainingSet{goldSet, fitOnlySet} {
		model := infertest.FitAndReload[*FusedModel](t, NewFusedFamily(), set)
		example := newExample("we eat cheese dumplings for lunch")
		testutil.AssertEqual(t, "spans", listSpanTexts(model, example), []string{"cheese dumplings"})
		assertExplanation(t, model, example, 2, infer.CorrectionContribution)
		data, err := json.Marshal(model)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "presence of a rare word", strings.Contains(string(data), "creamy"), false)
	}
}

func TestCorrection_LearnsEntityWithoutLFs(t *testing.T) {
	set := newDishSet()
	set.LFs, set.FitLFs = nil, []label.LF{{IsSpanLevel: true}}
	for i := range set.Examples {
		example := &set.Examples[i]
		example.Spans, example.Fit = nil, &label.FitVotes{Spans: example.Spans, CompleteSpanLFs: []int{0}}
	}
	model := infertest.FitAndReload[*FusedModel](t, NewFusedFamily(), set)
	testutil.AssertEqual(t, "spans", listSpanTexts(model, newExample("we eat almond butter for lunch we eat corn dip for lunch")), []string{"almond butter"})
}

func TestCorrection_RejectsSampleOfOtherText(t *testing.T) {
	// In this text the LF is wrong. A head would learn to remove every span.
	set := newDishSet()
	for i := range 30 {
		example := newExample("fine apple"+strings.Repeat("y", i)+" bread fine fine", newEntityVote(0, 1, 3))
		spans := []infer.Span{{Start: 0, End: 1, Label: 1}}
		if i%3 == 0 {
			spans = append(spans, infer.Span{Start: 3, End: 5, Label: 1})
		}
		set.Gold = append(set.Gold, infer.NewGoldSpanExample(&example, spans))
	}
	model := infertest.FitAndReload[*FusedModel](t, NewFusedFamily(), set)
	testutil.AssertEqual(t, "spans", listSpanTexts(model, set.Examples[0]), []string{"apple bread"})
	testutil.AssertContains(t, strings.Join(set.Notes, "\n"), "unlike the training text")
}

func TestAbbreviations_LabelOtherOccurrences(t *testing.T) {
	set := newDishSet()
	set.OpenTokenEncoders = nil
	model := infertest.FitAndReload[*FusedModel](t, NewFusedFamily(), set)
	for abbreviation, expectedCount := range map[string]int{"AB": 3, "ApB": 3, "DA": 1, "PB": 1, "Ab": 1} {
		example := newExample(abbreviation+" is apple bread ( "+abbreviation+" ) , not ab", newEntityVote(0, 2, 4))
		testutil.AssertEqual(t, "span count with "+abbreviation, len(listSpanTexts(model, example)), expectedCount)
	}
	assertExplanation(t, model, newExample("apple bread ( AB )", newEntityVote(0, 0, 2)), 3, infer.AbbreviationContribution)
}
