package fused

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/label"
)

// A MultiLabelModel is the fused classifier of a multi-label task. All classes share one set of features, and each has
// independent log odds: the weights of the votes on the class or, without such votes, the score of WeakHead, plus the
// score of GoldHead. Its fields are exported only for serialization.
type MultiLabelModel struct {
	Featurizer *featurizer `json:"featurizer"`
	// WeakHead is trained on the votes. It has memorized the LFs' matches, so on a voted class its score is no evidence.
	WeakHead textHead `json:"weak_head"`
	// GoldHead is trained on the rows whose classes are all known. Without such rows it has only a bias.
	GoldHead textHead `json:"gold_head"`
	// VoteWeights is indexed by LF. The weight of an LF with not_label is usually negative.
	VoteWeights infer.Floats `json:"vote_weights"`
	// Threshold is the probability from which a class is assigned by default.
	Threshold float64 `json:"threshold"`

	defaultLFIndex    int
	goldProbabilities [][]float64 // set only by fitting
}

// A textHead is a linear model of the text, with the layout of a linearHead. Either weight matrix may be empty.
type textHead struct {
	VectorWeights infer.Floats `json:"dimensions,omitempty"`
	NgramWeights  infer.Floats `json:"grams,omitempty"`
	Bias          infer.Floats `json:"bias"`
}

func newTextHead(model linearModel) textHead {
	return textHead{
		VectorWeights: infer.ConvertToFloats(model.getVectorWeights()),
		NgramWeights:  infer.ConvertToFloats(model.getNgramWeights()),
		Bias:          infer.ConvertToFloats(model.getIntercept()),
	}
}

func (h *textHead) checkFields(name string, source *featurizer, classCount int) error {
	err := infer.CheckLength(name+".bias", len(h.Bias), classCount, "class count")
	if len(h.VectorWeights) > 0 {
		err = cmp.Or(err, infer.CheckLength(name+".dimensions", len(h.VectorWeights), len(source.Mean)*classCount, "dimension count x class count"))
	}
	if len(h.NgramWeights) > 0 {
		err = cmp.Or(err, infer.CheckLength(name+".grams", len(h.NgramWeights), len(source.Ngrams)*classCount, "n-gram count x class count"))
	}
	return err
}

// addScores adds the scores of the n-gram features and of the normalized vector, without the bias. Either may be nil.
func (h *textHead) addScores(scores []float32, features []feature, vector []float32) []float32 {
	if len(h.NgramWeights) > 0 {
		addFeatureScores(scores, features, h.NgramWeights)
	}
	if len(h.VectorWeights) > 0 && vector != nil {
		vec.AddProduct(vec.NewMatrix(scores, len(scores)), vec.NewMatrix(vector, len(vector)), vec.NewMatrix(h.VectorWeights, len(scores)))
	}
	return scores
}

// NewMultiLabelFamily returns the multi-label model "fused".
func NewMultiLabelFamily() infer.Family {
	family := infer.NewFamily("fused", FitMultiLabelModel)
	family.Capabilities = infer.FitOnlyVotes | infer.SimilarPhrases | infer.NegativeVotes | infer.GoldOnlyClasses
	family.UsesGold = true
	family.MinExampleCount = MinExampleCount
	return family
}

// InitModel implements infer.Model.
func (m *MultiLabelModel) InitModel(schema infer.Schema) error {
	if m.Featurizer == nil {
		return errors.New("featurizer is missing")
	}
	if !(m.Threshold > 0 && m.Threshold < 1) {
		return fmt.Errorf("threshold is %g, expected a value in (0, 1)", m.Threshold)
	}
	m.Featurizer.buildIndex()
	m.defaultLFIndex = slices.IndexFunc(schema.LFs, func(lf label.LF) bool { return lf.Name == label.DefaultLFName })
	return cmp.Or(
		m.Featurizer.checkFields("featurizer"),
		infer.CheckLength("featurizer.mean", len(m.Featurizer.Mean), schema.DimensionCount, "encoder dimension count"),
		infer.CheckLength("vote_weights", len(m.VoteWeights), len(schema.LFs), "LF count"),
		m.WeakHead.checkFields("weak_head", m.Featurizer, len(schema.Classes)),
		m.GoldHead.checkFields("gold_head", m.Featurizer, len(schema.Classes)),
	)
}

// GetRequiredFeatures implements infer.Model.
func (m *MultiLabelModel) GetRequiredFeatures() label.Features {
	if len(m.Featurizer.Mean) == 0 {
		return 0
	}
	return label.SentenceVectorFeature
}

// GetDiagnostics implements infer.Diagnoser.
func (m *MultiLabelModel) GetDiagnostics() infer.Diagnostics {
	return infer.Diagnostics{GoldProbabilities: m.goldProbabilities}
}

// PredictClass implements infer.Classifier.
func (m *MultiLabelModel) PredictClass(example *infer.Example) infer.Prediction {
	return infer.Prediction{Probabilities: m.convertToProbabilities(m.computeLogOdds(example), example), Threshold: m.Threshold}
}

func (m *MultiLabelModel) computeLogOdds(example *infer.Example) []float64 {
	scores := m.combineHeads(example, slices.Clone(m.WeakHead.Bias), slices.Clone(m.GoldHead.Bias), m.Featurizer.extractNgramFeatures(example), m.normalizeVector(example))
	for vote := range iterateClassVotes(example) {
		scores[vote.Class] += float64(m.VoteWeights[vote.LF])
	}
	return scores
}

// combineHeads adds the scores of the features and the vector to weakScores and goldScores, and returns their sum
// without the weak score of each class that the example has a vote on.
func (m *MultiLabelModel) combineHeads(example *infer.Example, weakScores, goldScores []float32, features []feature, vector []float32) []float64 {
	m.WeakHead.addScores(weakScores, features, vector)
	for vote := range iterateClassVotes(example) {
		weakScores[vote.Class] = 0
	}
	scores := make([]float64, len(weakScores))
	for class, goldScore := range m.GoldHead.addScores(goldScores, features, vector) {
		scores[class] = float64(weakScores[class]) + float64(goldScore)
	}
	return scores
}

func (m *MultiLabelModel) normalizeVector(example *infer.Example) []float32 {
	if len(m.Featurizer.Mean) == 0 {
		return nil
	}
	vector := make([]float32, len(m.Featurizer.Mean))
	normalizeVector(vector, example.Vector, m.Featurizer.Mean)
	return vector
}

// convertToProbabilities overwrites logOdds with the probabilities, and returns them.
func (m *MultiLabelModel) convertToProbabilities(logOdds []float64, example *infer.Example) []float64 {
	m.limitDefaultClass(logOdds, example)
	for class, score := range logOdds {
		logOdds[class] = infer.ComputeSigmoid(score)
	}
	return logOdds
}

// limitDefaultClass withdraws the vote of the default LF to the degree that the text indicates another class.
func (m *MultiLabelModel) limitDefaultClass(logOdds []float64, example *infer.Example) {
	if len(example.Votes) != 1 || example.Votes[0].LF != m.defaultLFIndex {
		return
	}
	defaultClass, cutoff := example.Votes[0].Class, infer.ComputeLogOdds(m.Threshold)
	for class, score := range logOdds {
		if class != defaultClass {
			logOdds[defaultClass] = min(logOdds[defaultClass], 2*cutoff-score)
		}
	}
}

// iterateClassVotes yields the votes for a class, and then those against one.
func iterateClassVotes(example *infer.Example) iter.Seq[label.Vote] {
	return func(yield func(label.Vote) bool) {
		for _, votes := range [][]label.Vote{example.Votes, example.NegativeVotes} {
			for _, vote := range votes {
				if !yield(vote) {
					return
				}
			}
		}
	}
}

// ExplainClass implements infer.Explainer. The contributions sum to each class's log odds.
func (m *MultiLabelModel) ExplainClass(example *infer.Example) ([]infer.Contribution, bool) {
	classCount := len(m.GoldHead.Bias)
	scoreInput := func(features []feature, vector []float32) []float64 {
		return m.combineHeads(example, make([]float32, classCount), make([]float32, classCount), features, vector)
	}
	biases := m.combineHeads(example, slices.Clone(m.WeakHead.Bias), slices.Clone(m.GoldHead.Bias), nil, nil)
	contributions := []infer.Contribution{
		{Kind: infer.PriorContribution, Scores: biases},
		{Kind: infer.EmbeddingContribution, Scores: scoreInput(nil, m.normalizeVector(example))},
	}
	for vote := range iterateClassVotes(example) {
		scores := make([]float64, classCount)
		scores[vote.Class] = float64(m.VoteWeights[vote.LF])
		contributions = append(contributions, infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: scores})
	}
	ngramTexts := m.Featurizer.mapNgramsToText(example)
	for _, entry := range m.Featurizer.extractNgramFeatures(example) {
		text := ngramTexts[m.Featurizer.Ngrams[entry.index]]
		contributions = append(contributions, infer.Contribution{Kind: infer.WordContribution, Text: text, Scores: scoreInput([]feature{entry}, nil)})
	}
	logOdds := m.computeLogOdds(example)
	limited := slices.Clone(logOdds)
	m.limitDefaultClass(limited, example)
	return append(contributions, infer.Contribution{
		Kind: infer.RuleContribution, Text: "the default class excludes other classes", Scores: floats.SubTo(limited, limited, logOdds),
	}), false
}
