package fused

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

var testSchema = infer.Schema{Classes: []string{"a", "b"}, LFs: make([]label.LF, 4), DimensionCount: 2}

// newTestModel returns a model whose only n-gram is "refund", and whose only voter is LF 0 for class 0.
func newTestModel(t *testing.T) *Model {
	t.Helper()
	var hashes []ngram
	segment{text: "refund"}.visitNgrams(func(hash ngram, _ string, _ bool) { hashes = append(hashes, hash) })
	model := &Model{
		Trust:        0.9,
		UnvotedTrust: 0.8,
		Featurizer:   &featurizer{Mean: infer.Floats{1, 1}, Ngrams: hashes[:1], IDF: infer.Floats{2}, GroupNorms: [groupCount]float32{1}},
		Voters:       []label.Vote{{}},
		Head: &linearHead{
			VectorWeights: infer.Floats{5, 0, 0, 5},
			NgramWeights:  infer.Floats{2, 0},
			VoterWeights:  infer.Floats{0.5, 0},
			Bias:          infer.Floats{0, 0.25},
		},
		ClassFractions:  []float64{0.5, 0.5},
		MatchCounts:     []int{12},
		OverrideMargins: []float64{1, 1},
		Student:         &linearHead{NgramWeights: infer.Floats{1, 0}, VoterWeights: infer.Floats{0.5, 0}, Bias: infer.Floats{0, 0}},
		TriageMargin:    2,
	}
	testutil.RequireNoError(t, model.InitModel(testSchema))
	return model
}

func assertExplanationMatches(t *testing.T, model *Model, example *infer.Example) {
	t.Helper()
	contributions, isProbability := model.ExplainClass(example)
	sum := make([]float64, model.classCount)
	for _, contribution := range contributions {
		floats.Add(sum, contribution.Scores)
	}
	if isProbability {
		floats.AddConst((1-floats.Sum(sum))/float64(len(sum)), sum)
	} else {
		infer.ApplySoftmax(sum)
	}
	assertClose(t, "probabilities from the contributions", sum, model.PredictClass(example).Probabilities, 1e-5)
}

func TestModel_PredictionAndExplanationMatchManualScores(t *testing.T) {
	model := newTestModel(t)
	for name, testCase := range map[string]struct {
		text       string
		votes      []label.Vote
		vector     []float32
		difference float64 // the score of class 0 minus that of class 1
		isTriaged  bool
	}{
		// The vector (4, 5) is normalized to (0.6, 0.8), and contributes 3 - 4.
		"vector only":       {vector: []float32{4, 5}, difference: -1 - 0.25},
		"vector and n-gram": {text: "refund", vector: []float32{4, 5}, difference: -1 - 0.25 + 2},
		"vote retained":     {votes: []label.Vote{{}}, vector: []float32{4, 5}, difference: 0.1},
		"vote overridden":   {votes: []label.Vote{{}}, vector: []float32{1, 2}, difference: -5 - 0.25 + 0.5},
		// An unknown voter has P(class | vote) = 0.7 + 0.3*0.5 for its class, and 0.3*0.5 for the other.
		"unknown voter": {text: "refund", votes: []label.Vote{{LF: 1, Class: 1}}, vector: []float32{4, 5}, difference: 0.75 - math.Log(0.85/0.15)},
		// The student's decision margin is 1.5 plus the override margin of 1.
		"triaged": {text: "refund", votes: []label.Vote{{}}, difference: 1.5, isTriaged: true},
	} {
		t.Run(name, func(t *testing.T) {
			example := &infer.Example{Text: testCase.text, Votes: testCase.votes, Vector: testCase.vector}
			trust := []float64{0.8, 0.9}[len(example.Votes)]
			p := trust/(1+math.Exp(-0.7*testCase.difference)) + (1-trust)/2
			prediction := model.PredictClass(example)
			assertClose(t, "probabilities", prediction.Probabilities, []float64{p, 1 - p}, 1e-6)
			if _, isTriaged := model.TriageExample(example); isTriaged != testCase.isTriaged || prediction.IsTriaged != isTriaged {
				t.Errorf("triaged = %v and %v, expected %v", isTriaged, prediction.IsTriaged, testCase.isTriaged)
			}
			assertExplanationMatches(t, model, example)
		})
	}
}

func TestModel_AppliesOverrideMargins(t *testing.T) {
	frequentVote, rareVote := label.Vote{LF: 0, Class: 0}, label.Vote{LF: 1, Class: 1}
	model := &Model{classCount: 3, Voters: []label.Vote{frequentVote, rareVote}, MatchCounts: []int{396, 0}, OverrideMargins: []float64{0.5, 1, 4}}
	// The specificity of the rare LF is 10 times that of the frequent LF, which adds log(10) = 2.3 in a tie.
	for name, testCase := range map[string]struct {
		votes         []label.Vote
		scores        []float64
		expectedClass int
	}{
		"no votes":                      {scores: []float64{0, 0, 0.1}, expectedClass: 2},
		"small margin exceeded":         {votes: []label.Vote{frequentVote}, scores: []float64{0, 1.1, 0}, expectedClass: 1},
		"large margin not exceeded":     {votes: []label.Vote{frequentVote}, scores: []float64{0, 0, 3.9}, expectedClass: 0},
		"large margin exceeded":         {votes: []label.Vote{frequentVote}, scores: []float64{0, 0, 4.1}, expectedClass: 2},
		"tie with difference below 2.3": {votes: []label.Vote{frequentVote, rareVote}, scores: []float64{2.2, 0, 0}, expectedClass: 1},
		"tie with difference above 2.3": {votes: []label.Vote{frequentVote, rareVote}, scores: []float64{2.4, 0, 0}, expectedClass: 0},
	} {
		decisionMargin := model.applyOverrideMargins(testCase.scores, &infer.Example{Votes: testCase.votes})
		if actual := floats.MaxIdx(testCase.scores); actual != testCase.expectedClass || math.Abs(decisionMargin-0.1) > 0.01 {
			t.Errorf("%s: class %d with margin %.3f, expected class %d with margin 0.1", name, actual, decisionMargin, testCase.expectedClass)
		}
	}
}

func TestModel_AppliesTheGoldCorrectionOfFormat2(t *testing.T) {
	model := newTestModel(t)
	model.Student = nil
	model.GoldCorrection = &goldCorrection{Voters: model.Voters, Featurizer: model.Featurizer, NgramWeights: infer.Floats{0, 3}, Bias: infer.Floats{0, 1}, ReplacesText: true}
	example := &infer.Example{Text: "refund", Votes: model.Voters, Vector: []float32{4, 5}}
	expected := 0.9/(1+math.Exp(0.7*(4-0.5))) + 0.05
	assertClose(t, "probabilities", model.PredictClass(example).Probabilities, []float64{expected, 1 - expected}, 1e-6)
	assertExplanationMatches(t, model, example)
}

func TestModel_InitExpandsTheLegacyOverrideMargin(t *testing.T) {
	model := newTestModel(t)
	model.OverrideMargins, model.MatchCounts = nil, nil
	model.LegacyOverrideMargin = 3
	testutil.RequireNoError(t, model.InitModel(testSchema))
	assertClose(t, "override margins", model.OverrideMargins, []float64{3, 3}, 0)
}

func TestModel_InitNamesTheInvalidField(t *testing.T) {
	for expected, corruptModel := range map[string]func(*Model){
		"head is missing":   func(model *Model) { model.Head = nil },
		"reader is missing": func(model *Model) { model.Featurizer = nil },
		"head.bias has length 1, expected 2 (class count)": func(model *Model) { model.Head.Bias = infer.Floats{0} },
		"head.dimensions has length 0, expected 4":         func(model *Model) { model.Head.VectorWeights = nil },
		"head.grams has length 0, expected 2":              func(model *Model) { model.Head.NgramWeights = nil },
		"student.voters has length 0, expected 2":          func(model *Model) { model.Student.VoterWeights = nil },
		"student.words has length 0, expected 2":           func(model *Model) { model.Lexicon = model.Featurizer },
		"lexicon.rarity has length 1, expected 0":          func(model *Model) { model.Lexicon = &featurizer{IDF: infer.Floats{1}} },
		"reader.rarity has length 0, expected 1":           func(model *Model) { model.Featurizer.IDF = nil },
		"reader.mean has length 1, expected 2":             func(model *Model) { model.Featurizer.Mean = infer.Floats{0} },
		"leads has length 1, expected 2":                   func(model *Model) { model.OverrideMargins = []float64{1} },
		"shares has length 0, expected 2":                  func(model *Model) { model.ClassFractions = nil },
		"matches has length 0, expected 1":                 func(model *Model) { model.MatchCounts = nil },
		"trust is 1.5":                                     func(model *Model) { model.Trust = 1.5 },
		"trust is -1, expected a value in (0, 1]":          func(model *Model) { *model = Model{Trust: -1} },
		"unvoted_trust is 2":                               func(model *Model) { model.UnvotedTrust = 2 },
		"shares[1] is 0":                                   func(model *Model) { model.ClassFractions[1] = 0 },
		"reader.buckets is -1":                             func(model *Model) { model.Featurizer.BucketCount = -1 },
		"retention_margins has length 1":                   func(model *Model) { model.RetentionMargins = []float64{1} },
		"gold_correction.reader is missing":                func(model *Model) { model.GoldCorrection = &goldCorrection{} },
		"gold_correction.grams has length 0":               func(model *Model) { model.GoldCorrection = &goldCorrection{Featurizer: model.Featurizer} },
		"reader.masked is 2":                               func(model *Model) { model.Featurizer.MaskedCount = 2 },
		"domain.centroids is empty":                        func(model *Model) { model.Domain = &domain{} },
		"domain.centroids has length 2, expected 0":        func(model *Model) { model.Domain = &domain{Centroids: infer.Floats{1, 0}} },
		"matches[0] is -1":                                 func(model *Model) { model.MatchCounts[0] = -1 },
	} {
		model := newTestModel(t)
		corruptModel(model)
		testutil.AssertErrorContains(t, model.InitModel(testSchema), expected)
	}
}
