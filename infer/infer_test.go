package infer_test

import (
	"context"
	"encoding/json"
	"math"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// The expected values in this file are computed manually unless a comment names another source.

func TestFloats_RoundTripsThroughJSON(t *testing.T) {
	const encoded = `"AACAPwAAIMA="` // Python: base64.b64encode(struct.pack("<2f", 1, -2.5))
	data, err := json.Marshal(infer.ConvertToFloats([]float64{1, -2.5}))
	testutil.RequireNoError(t, err)
	infertest.AssertEqual(t, "JSON", string(data), encoded)
	var decoded infer.Floats
	testutil.RequireNoError(t, json.Unmarshal([]byte(encoded), &decoded))
	infertest.AssertEqual(t, "decoded weights", decoded, infer.Floats{1, -2.5})
}

func TestFloats_RejectsInvalidValues(t *testing.T) {
	_, err := infer.Floats{0, float32(math.NaN())}.MarshalText()
	testutil.AssertErrorContains(t, err, "index 1 is NaN")
	testutil.AssertErrorContains(t, new(infer.Floats).UnmarshalText([]byte("AACAfw==")), "index 0 is +Inf")
	testutil.AssertErrorContains(t, new(infer.Floats).UnmarshalText([]byte("!")), "base64")
}

func TestApplySoftmax_DoesNotOverflow(t *testing.T) {
	infertest.RequireClose(t, "softmax", infer.ApplySoftmax([]float64{1000, 1000 + math.Log(3), math.Inf(-1)}), []float64{0.25, 0.75, 0}, 1e-12)
}

func TestFitPriorShift_ReproducesPrior(t *testing.T) {
	// The rows have odds 1 and 3. Multiplying the odds by 3 results in probabilities 3/4 and 9/10.
	scores := [][]float64{{0, 0}, {0, math.Log(3)}}
	prior := []float64{0.175, 0.825}
	shift := infer.FitPriorShift(scores, prior)
	infertest.RequireClose(t, "shift difference", []float64{shift[1] - shift[0]}, []float64{math.Log(3)}, 1e-9)
	infertest.RequireClose(t, "mean", infer.ComputeMeanProbabilities(scores, shift), prior, 1e-9)
}

func TestPrediction_FindsBestClassAndTies(t *testing.T) {
	for _, testCase := range []struct {
		probabilities []float64
		expected      []any
	}{
		{[]float64{0.2, 0.5, 0.3}, []any{1, false}},
		{[]float64{0.2, 0.4, 0.4}, []any{1, true}},
		{[]float64{0.5, 0.5 + 1e-14}, []any{1, true}},
		{[]float64{0.5, 0.5 + 1e-10}, []any{1, false}},
	} {
		class, isTied := infer.Prediction{Probabilities: testCase.probabilities}.FindBestClass()
		infertest.AssertEqual(t, "class and isTied", []any{class, isTied}, testCase.expected)
	}
}

func TestPredictByMajority_ReturnsVoteFractions(t *testing.T) {
	example := infer.Example{Votes: []label.Vote{{Class: 1}, {Class: 0}, {Class: 1}, {Class: 1}}}
	infertest.AssertEqual(t, "prediction", infer.PredictByMajority(&example, 3), infer.Prediction{Probabilities: []float64{0.25, 0.75, 0}})
	uniform := infer.Prediction{Probabilities: []float64{0.5, 0.5}, HasNoEvidence: true}
	infertest.AssertEqual(t, "prediction without votes", infer.PredictByMajority(&infer.Example{}, 2), uniform)
}

func TestBuildPrediction_ListsRunsWithMinimumMarginal(t *testing.T) {
	prediction := infer.SpanPrediction{
		Labels:    []int{1, 1, 2, 0, 2},
		Marginals: []float64{0.4, 0.6, 0, 0.1, 0.9, 0, 0.1, 0.1, 0.8, 1, 0, 0, 0.3, 0, 0.7},
	}
	prediction = new(infer.SpanRules).BuildPrediction(&infer.Example{Tokens: make([]tokenize.Token, 5)}, prediction, 0)
	infertest.AssertEqual(t, "span list", prediction.Spans, []infer.Span{
		{Start: 0, End: 2, Label: 1, Confidence: 0.6}, {Start: 2, End: 3, Label: 2, Confidence: 0.8}, {Start: 4, End: 5, Label: 2, Confidence: 0.7},
	})
}

func TestFitSpanRules_FindsFieldLFsThatSplitEntities(t *testing.T) {
	// LF 0 and LF 1 partition the span of LF 2, but only LF 0 reads a field.
	example := infer.Example{Tokens: make([]tokenize.Token, 2), Spans: []label.SpanVote{
		{LF: 0, Label: 1, End: 1}, {LF: 0, Label: 1, Start: 1, End: 2}, {LF: 1, Label: 1, End: 1}, {LF: 1, Label: 1, Start: 1, End: 2}, {LF: 2, Label: 1, End: 2},
	}}
	rules := infer.FitSpanRules(&infer.TrainingSet{Schema: infer.Schema{LFs: []label.LF{{}, {Label: "A"}, {}}}, Examples: []infer.Example{example}})
	for lf, expected := range []bool{false, true} {
		actual := rules.FindBoundaries(&infer.Example{Tokens: example.Tokens, Spans: example.Spans[2*lf:][:2]})
		infertest.AssertEqual(t, "boundary between adjacent votes", actual[1], expected)
	}
}

func TestExample_EncoderTextReplacesMentions(t *testing.T) {
	example := infer.Example{Text: "Acme bought Initech today"}
	infertest.AssertEqual(t, "encoder text without a pair", example.GetEncoderText(), example.Text)
	example.Pair = &[2]tokenize.Range{{Start: 12, End: 19}, {Start: 0, End: 4}}
	infertest.AssertEqual(t, "encoder text", example.GetEncoderText(), "X bought Y")
}

func TestDeduplicateExamples_ComparesTextPairAndVotes(t *testing.T) {
	plain := infer.Example{Text: "a b"}
	voted := infer.Example{Text: "a b", Votes: []label.Vote{{LF: 1}}}
	paired := infer.Example{Text: "a b", Pair: &[2]tokenize.Range{{Start: 0, End: 1}, {Start: 2, End: 3}}}
	distinctExample := infer.Example{Text: "c"}
	actual := infer.DeduplicateExamples([]infer.Example{plain, plain, voted, paired, distinctExample, voted, paired})
	infertest.AssertEqual(t, "example list", actual, []infer.Example{plain, voted, paired, distinctExample})
}

func TestListVoters_GroupsByLFAndClass(t *testing.T) {
	votes := []label.Vote{{LF: 0, Class: 1}, {LF: 1, Class: 0}, {LF: 1, Class: 1}}
	voters := infer.ListVoters([]infer.Example{{Votes: votes[2:]}, {Votes: votes[:2]}, {}, {Votes: votes[:1]}})
	infertest.AssertEqual(t, "voter list", voters, []infer.Voter{
		{Vote: votes[0], RowIndexes: []int{1, 3}}, {Vote: votes[1], RowIndexes: []int{1}}, {Vote: votes[2], RowIndexes: []int{0}},
	})
	infertest.AssertEqual(t, "vote list", infer.ListVoterVotes(voters), votes)
}

func TestSchema_FormatsAndValidatesVotes(t *testing.T) {
	schema := infer.Schema{Classes: []string{"billing", "outage"}, LFs: []label.LF{{Name: "refund", Label: "billing"}, {Name: "agent"}}}
	infertest.AssertEqual(t, "name of a fixed-label LF", schema.FormatVoterName(label.Vote{}), "refund")
	infertest.AssertEqual(t, "name of a field LF", schema.FormatVoterName(label.Vote{LF: 1, Class: 1}), "agent:outage")
	for vote, expected := range map[label.Vote]bool{{}: true, {LF: 1, Class: 1}: true, {LF: 2}: false, {LF: -1}: false, {Class: 2}: false, {Class: -1}: false} {
		if actual := schema.IsValidVote(vote); actual != expected {
			t.Errorf("IsValidVote(%+v) = %v, expected %v", vote, actual, expected)
		}
	}
}

func TestTrainingSet_CallsOptionalCallbacks(t *testing.T) {
	var set infer.TrainingSet
	testutil.RequireNoError(t, set.EnsureVectors(t.Context()))
	testutil.RequireNoError(t, set.ReportStep(t.Context(), 5))

	set.EmbedExamples = func(context.Context) (int, error) { return 384, nil }
	testutil.RequireNoError(t, set.EnsureVectors(t.Context()))
	infertest.AssertEqual(t, "Dimensions", set.DimensionCount, 384)

	var reportedStepCount int
	set.ReportProgress = func(totalStepCount int) { reportedStepCount = totalStepCount }
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	infertest.AssertEqual(t, "ReportStep error", set.ReportStep(ctx, 5), context.Canceled)
	infertest.AssertEqual(t, "reported step count", reportedStepCount, 5)
}
