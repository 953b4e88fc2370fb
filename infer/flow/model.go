// Package flow implements WeaNF (Stephan and Roth, 2022): a normalizing flow estimates the density of the
// texts that each LF matches, and a prediction rule converts those densities to class scores.
//
// The architecture (compact or paper) determines how a sentence vector and an LF are encoded as input to
// the flow. The Variant determines how training batches are sampled. The two are independent.
//
// A fitted Model is immutable and safe for concurrent use. Call FitModel, then Model.PredictClass.
package flow

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/label"
)

// The prediction rules. docs/models.md has their formulas.
const (
	ruleMax     = "max"
	ruleSimplex = "simplex"
	ruleUnion   = "union"
	ruleNoisyOr = "noisy-or"
)

// A Model is a fitted flow. Its fields are exported only for serialization.
type Model struct {
	Projection  nn.Dense     `json:"projection"`
	Flow        realNVP      `json:"flow"`
	PredictRule string       `json:"rule"`
	Voters      []label.Vote `json:"voters"`
	// MatchConditionings is indexed by voter.
	MatchConditionings []conditioning `json:"matching"`
	// AbstainConditionings and PriorLogOdds are indexed by voter, and set only for the rules that use P(LF | x).
	AbstainConditionings []conditioning `json:"silent,omitempty"`
	PriorLogOdds         []float64      `json:"prior_log_odds,omitempty"`
	// The logits are the class scores divided by Temperature, plus ClassBias.
	Temperature float64   `json:"temperature"`
	ClassBias   []float64 `json:"shift"`

	voterScorer *densityScorer // for MatchConditionings followed by AbstainConditionings
	classScorer *densityScorer // only for ruleSimplex
}

// InitModel implements infer.Model.
func (m *Model) InitModel(schema infer.Schema) error {
	if err := cmp.Or(m.checkShapes(schema), m.checkValues(schema)); err != nil {
		return err
	}
	m.voterScorer = m.newDensityScorer(slices.Concat(m.MatchConditionings, m.AbstainConditionings))
	if m.PredictRule == ruleSimplex {
		m.classScorer = m.newDensityScorer(m.computeClassCentroids())
	}
	return nil
}

func (m *Model) checkShapes(schema infer.Schema) error {
	abstainCount := 0
	if m.PredictRule == ruleUnion || m.PredictRule == ruleNoisyOr {
		abstainCount = len(m.Voters)
	}
	const abstainCountMeaning = "voter count for the rules union and noisy-or, otherwise 0"
	if err := cmp.Or(
		m.Flow.checkShape(),
		m.Projection.CheckShape("projection", schema.DimensionCount),
		infer.CheckLength("matching", len(m.MatchConditionings), len(m.Voters), "voter count"),
		infer.CheckLength("silent", len(m.AbstainConditionings), abstainCount, abstainCountMeaning),
		infer.CheckLength("prior_log_odds", len(m.PriorLogOdds), abstainCount, abstainCountMeaning),
		infer.CheckLength("shift", len(m.ClassBias), len(schema.Classes), "class count"),
		m.Flow.checkConditionings("matching", m.MatchConditionings),
		m.Flow.checkConditionings("silent", m.AbstainConditionings),
	); err != nil {
		return err
	}
	if outputCount := m.Projection.GetOutputCount(); outputCount > m.Flow.getWidth() {
		return fmt.Errorf("projection.bias has length %d, expected at most %d (sum of flow.halves)", outputCount, m.Flow.getWidth())
	}
	return nil
}

func (m *Model) checkValues(schema infer.Schema) error {
	if rules := []string{ruleMax, ruleSimplex, ruleUnion, ruleNoisyOr}; !slices.Contains(rules, m.PredictRule) {
		return fmt.Errorf("rule is %q, expected one of %q", m.PredictRule, rules)
	}
	for j, voter := range m.Voters {
		if !schema.IsValidVote(voter) {
			return fmt.Errorf("voters[%d] has LF %d and class %d, expected indexes in [0, %d) and [0, %d)",
				j, voter.LF, voter.Class, len(schema.LFs), len(schema.Classes))
		}
	}
	if class, isFound := findClassWithoutVoter(m.Voters, len(schema.Classes)); isFound {
		return fmt.Errorf("voters has no entry for class %q, expected at least one per class", schema.Classes[class])
	}
	if m.Temperature <= 0 {
		return fmt.Errorf("temperature is %g, expected a positive number", m.Temperature)
	}
	return nil
}

func findClassWithoutVoter(voters []label.Vote, classCount int) (class int, isFound bool) {
	for class := range classCount {
		if !slices.ContainsFunc(voters, func(voter label.Vote) bool { return voter.Class == class }) {
			return class, true
		}
	}
	return 0, false
}

// computeClassCentroids returns the mean of the match conditionings of each class.
func (m *Model) computeClassCentroids() []conditioning {
	centroids := make([]conditioning, len(m.ClassBias))
	for class := range centroids {
		weights := make([]float64, len(m.Voters))
		for j, voter := range m.Voters {
			if voter.Class == class {
				weights[j] = 1
			}
		}
		centroids[class] = m.Flow.newConditioning()
		for j, weight := range infer.NormalizeWeights(weights) {
			centroids[class].addScaled(weight, m.MatchConditionings[j])
		}
	}
	return centroids
}

// computeMatchLogOdds returns the posterior log odds that each voter matches. logDensities is the result of voterScorer.
func (m *Model) computeMatchLogOdds(logDensities []float64) []float64 {
	logOdds := slices.Clone(m.PriorLogOdds)
	for j := range logOdds {
		logOdds[j] += logDensities[j] - logDensities[len(logOdds)+j]
	}
	return logOdds
}

// computeSoftplus returns log(1 + exp(x)) without overflow.
func computeSoftplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// computeClassScores returns the log score of each class under PredictRule.
func (m *Model) computeClassScores(vector []float32) []float64 {
	if m.PredictRule == ruleSimplex {
		return m.classScorer.computeLogDensities(vector)
	}
	voterScores := m.voterScorer.computeLogDensities(vector)
	if m.AbstainConditionings != nil {
		voterScores = m.computeMatchLogOdds(voterScores)
	}
	scores := slices.Repeat([]float64{math.Inf(-1)}, len(m.ClassBias))
	for j, voter := range m.Voters {
		classScore := &scores[voter.Class]
		voterScore := voterScores[j]
		switch m.PredictRule {
		case ruleUnion:
			*classScore = floats.LogSumExp([]float64{*classScore, -computeSoftplus(-voterScore)})
		case ruleNoisyOr:
			// The sum of -log(1 - p) is monotonic in 1 - prod(1 - p), and does not round to a tie at 1.
			// Below -30, log(softplus(x)) equals x within rounding error.
			if voterScore > -30 {
				voterScore = math.Log(computeSoftplus(voterScore))
			}
			*classScore = floats.LogSumExp([]float64{*classScore, voterScore})
		default:
			*classScore = max(*classScore, voterScore)
		}
	}
	return scores
}

// GetRequiredFeatures implements infer.Model.
func (*Model) GetRequiredFeatures() label.Features { return label.SentenceVectorFeature }

// PredictClass implements infer.Classifier. As in the paper, it uses example.Vector and ignores example.Votes.
func (m *Model) PredictClass(example *infer.Example) infer.Prediction {
	scores := m.computeClassScores(example.Vector)
	floats.Scale(1/m.Temperature, scores)
	floats.Add(scores, m.ClassBias)
	return infer.Prediction{Probabilities: infer.ApplySoftmax(scores)}
}

// ComputeLikelihoods implements infer.DensityModel.
func (m *Model) ComputeLikelihoods(example *infer.Example) []infer.Likelihood {
	logDensities := m.voterScorer.computeLogDensities(example.Vector)
	likelihoods := make([]infer.Likelihood, len(m.Voters))
	for j, voter := range m.Voters {
		likelihoods[j] = infer.Likelihood{Vote: voter, LogDensity: logDensities[j]}
	}
	for j, logOdds := range m.computeMatchLogOdds(logDensities) {
		likelihoods[j].Posterior = math.Exp(-computeSoftplus(-logOdds))
		likelihoods[j].HasPosterior = true
	}
	return likelihoods
}
