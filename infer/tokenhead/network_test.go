package tokenhead

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/tokenize"
)

func newTokens(text string) (tokens []tokenize.Token) {
	for word := range strings.FieldsSeq(text) {
		tokens = append(tokens, tokenize.Token{Text: word})
	}
	return tokens
}

func TestFreezeHead_EqualsTrainedNetwork(t *testing.T) {
	const tagCount = 2
	window := TrainingWindow{
		Tokens: newTokens("Ann has 2"), Vectors: []float32{5, 1, 3, 2, 4, -1}, Targets: []float32{0, 1, 1, 0, 0.5, 0.5}, InputTags: []int{0, 0, 1},
	}
	network := NewNetwork([]TrainingWindow{window})
	testutil.RequireNoError(t, network.TrainNetwork(t.Context(), []TrainingWindow{window}, 20, rand.New(rand.NewPCG(1, 2))))
	head := network.FreezeHead()
	scores := head.ComputeScores(head.ComputeHidden(window.Tokens, window.Vectors), window.InputTags)
	normalize := func(logits []float32) []float64 {
		return infer.ApplySoftmax([]float64{float64(logits[0]), float64(logits[1])})
	}
	for i, inputTag := range window.InputTags {
		input, hidden, logits := make([]float32, slotCount*network.getFeatureCount()), make([]float32, HiddenCount), make([]float32, tagCount)
		network.setInput(input, &window, i)
		network.hidden.ComputeOutputs(hidden, vec.NewMatrix(input, len(input)))
		vec.ApplyLeakyReLU(hidden)
		network.output.ComputeOutputs(logits, vec.NewMatrix(hidden, HiddenCount))
		logits[inputTag] += ownTagLogit
		infertest.RequireClose(t, "probabilities", normalize(scores[i*tagCount:]), normalize(logits), 1e-5)
	}
}

func TestSplitWindows_EndsAtSentencesAndCoversAllTokens(t *testing.T) {
	tokens := slices.Concat(newTokens("Yes . "+strings.Repeat("a ", 12)+"!"), newTokens(strings.Repeat("b ", 70)))
	testutil.AssertEqual(t, "windows", SplitWindows(tokens), []tokenize.Range{{End: 15}, {Start: 15, End: 79}, {Start: 79, End: 85}})
}
