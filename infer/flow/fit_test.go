package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

// newClusterSet returns 300 examples in two separable clusters. Row i has class i%2. The LF of its class
// matches rows 0 to 199, and LF 2 also matches the rows of class 0 below 40.
func newClusterSet(settings infer.Settings) *infer.TrainingSet {
	set := &infer.TrainingSet{
		Schema:   infer.Schema{Classes: []string{"a", "b"}, LFs: []label.LF{{Name: "first"}, {Name: "second"}, {Name: "third"}}, DimensionCount: 4},
		Settings: settings,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		example := infer.Example{Text: strconv.Itoa(i)}
		for range set.DimensionCount {
			example.Vector = append(example.Vector, float32(0.1*random.NormFloat64()))
		}
		example.Vector[i%2]++
		if i < 200 {
			example.Votes = []label.Vote{{LF: i % 2, Class: i % 2}}
		}
		if i < 40 && i%2 == 0 {
			example.Votes = append(example.Votes, label.Vote{LF: 2, Class: 0})
		}
		set.Examples = append(set.Examples, example)
	}
	return set
}

func fitUncalibratedModel(t *testing.T, variant Variant, settings infer.Settings) (*fitter, *Model) {
	t.Helper()
	settings.Steps = new(0)
	f := newFitter(newClusterSet(settings), variant)
	f.setVoters(infer.ListVoters(f.examples))
	model, err := f.fitRound(t.Context())
	testutil.RequireNoError(t, err)
	return f, model
}

// assertClustersClassified fits a model, serializes and deserializes it, and checks the class of every uncovered row.
func assertClustersClassified(t *testing.T, variant Variant, settings infer.Settings) {
	t.Helper()
	set := newClusterSet(settings)
	fitted, err := FitModel(t.Context(), set, variant)
	testutil.RequireNoError(t, err)
	serialized, err := json.Marshal(fitted)
	testutil.RequireNoError(t, err)
	var model Model
	testutil.RequireNoError(t, errors.Join(json.Unmarshal(serialized, &model), model.InitModel(set.Schema)))
	for row := 200; row < 300; row++ {
		prediction := model.PredictClass(&set.Examples[row])
		assertClose(t, "probabilities", prediction.Probabilities, fitted.PredictClass(&set.Examples[row]).Probabilities, 0)
		if class, _ := prediction.FindBestClass(); class != row%2 {
			t.Fatalf("variant %d, rule %q: row %d has class %d, expected %d", variant, settings.Predict, row, class, row%2)
		}
	}
}

func TestFit_CompactFlowClassifiesSeparableClusters(t *testing.T) {
	for variant := range Mixed + 1 {
		for _, rule := range variant.ListPredictRules() {
			assertClustersClassified(t, variant, infer.Settings{Predict: rule, Depth: 2, Hidden: 16, Steps: new(5)})
		}
	}
}

// The initial paper flow is independent of the class, so this also verifies training.
func TestFit_PaperFlowClassifiesSeparableClusters(t *testing.T) {
	assertClustersClassified(t, Standard, infer.Settings{Flow: "paper", MinMatches: 21, Depth: 2, Hidden: 32, Steps: new(150), LearningRate: 0.003})
}

func TestPaperFlow_InitialDensityIsGaussian(t *testing.T) {
	f, model := fitUncalibratedModel(t, Negative, infer.Settings{Flow: "paper"})
	point := projectPoints(model.Projection, f.listVectors())[0]
	var expected []float64
	for _, element := range slices.Concat(model.MatchConditionings, model.AbstainConditionings) {
		logDensity := 0.0
		for _, x := range slices.Concat(point, element.Offset[len(point):]) {
			logDensity -= (float64(x*x) + math.Log(2*math.Pi)) / 2
		}
		expected = append(expected, logDensity)
	}
	assertClose(t, "log densities", model.voterScorer.computeLogDensities(f.examples[0].Vector), expected, 1e-4)
}

func TestFit_RejectsInsufficientData(t *testing.T) {
	constantSet := newClusterSet(infer.Settings{})
	for i := range constantSet.Examples {
		constantSet.Examples[i].Vector = []float32{1, 0, 0, 0}
	}
	paperSet := *constantSet
	paperSet.Settings.Flow = "paper"
	duplicateSet := newClusterSet(infer.Settings{KeepDuplicates: true})
	for i := range duplicateSet.Examples {
		duplicateSet.Examples[i].Text = "duplicate"
	}
	for set, expected := range map[*infer.TrainingSet]string{
		duplicateSet: "(the maximum is 1)",
		newClusterSet(infer.Settings{MinMatches: 101}): `no LF for class "a" matches 101 distinct records (the maximum is 100)`,
		constantSet: "total variance",
		&paperSet:   "total variance",
	} {
		if _, err := FitModel(t.Context(), set, Standard); !errors.Is(err, infer.ErrInsufficientData) || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected ErrInsufficientData with %q", err, expected)
		}
	}
}

func TestFitter_ExcludesRareAndConstantVoters(t *testing.T) {
	set := newClusterSet(infer.Settings{MinMatches: 21})
	set.LFs = append(set.LFs, label.LF{Name: "constant"})
	for i := range set.Examples {
		set.Examples[i].Votes = append(set.Examples[i].Votes, label.Vote{LF: 3, Class: 1})
	}
	voters, err := newFitter(set, Negative).selectVoters()
	testutil.RequireNoError(t, err)
	if actual := infer.ListVoterVotes(voters); !slices.Equal(actual, []label.Vote{{LF: 0, Class: 0}, {LF: 1, Class: 1}}) {
		t.Errorf("voters = %v, expected LFs 0 and 1", actual)
	}
	testutil.AssertContains(t, strings.Join(set.Notes, "\n"), "constant:b: it matches every record", "fewer than 21 matches (model.min_matches): third")
}

func TestFitter_AssignsUncoveredExamplesToTheirCluster(t *testing.T) {
	f, model := fitUncalibratedModel(t, Iterative, infer.Settings{})
	testutil.RequireNoError(t, f.assignUncoveredExamples(t.Context(), model, f.voters))
	for row := 200; row < 300; row++ {
		if actual := f.votersByExample[row]; len(actual) != 1 || f.voters[actual[0]].Class != row%2 {
			t.Fatalf("row %d has voters %v, expected one of class %d", row, actual, row%2)
		}
	}
}

func TestFitter_CalibratesTemperatureAndPrior(t *testing.T) {
	_, model := fitUncalibratedModel(t, Negative, infer.Settings{LFPrior: "coverage"})
	assertClose(t, "prior log odds", model.PriorLogOdds, []float64{math.Log(100. / 200), math.Log(100. / 200), math.Log(20. / 280)}, 1e-12)
	f, model := fitUncalibratedModel(t, Standard, infer.Settings{})
	f.Prior = []float64{0.8, 0.2}
	testutil.RequireNoError(t, f.calibrateModel(t.Context(), model))
	var variance, fraction float64
	for _, example := range f.examples {
		variance += stat.PopVariance(model.computeClassScores(example.Vector), nil) / 300
		class, _ := model.PredictClass(&example).FindBestClass()
		fraction += float64(1-class) / 300
	}
	assertClose(t, "standard deviation of the logits", []float64{math.Sqrt(variance) / model.Temperature}, []float64{2}, 1e-9)
	assertClose(t, "fraction of class 0", []float64{fraction}, []float64{0.8}, 0.02)
}

// The expected covariance is summed directly over every group of rows: the matches of each voter and, for Negative, its non-matches.
func TestFitter_PooledCovarianceMatchesBruteForce(t *testing.T) {
	for _, variant := range []Variant{Standard, Negative} {
		f, model := fitUncalibratedModel(t, variant, infer.Settings{})
		points := projectPoints(model.Projection, f.listVectors())
		expected := mat.NewSymDense(4, nil)
		addGroup := func(voter infer.Voter, isMatch bool, weight float64) {
			var values []float64
			for row, point := range points {
				if slices.Contains(voter.RowIndexes, row) == isMatch {
					values = append(values, float64(point[0]), float64(point[1]), float64(point[2]), float64(point[3]))
				}
			}
			rowCount := len(values) / 4
			var covariance mat.SymDense
			stat.CovarianceMatrix(&covariance, mat.NewDense(rowCount, 4, values), nil)
			covariance.ScaleSym(weight*float64(rowCount-1)/float64(rowCount), &covariance)
			expected.AddSym(expected, &covariance)
		}
		for _, voter := range f.voters {
			weight := math.Sqrt(float64(len(voter.RowIndexes))) / (20 + math.Sqrt(20))
			if variant == Negative {
				weight /= 2
				addGroup(voter, false, weight)
			}
			addGroup(voter, true, weight)
		}
		assertClose(t, "covariance", mat.DenseCopyOf(f.computePooledCovariance(points)).RawMatrix().Data, mat.DenseCopyOf(expected).RawMatrix().Data, 1e-4)
	}
}

func TestWhiteningMatrix_MatchesClosedForm(t *testing.T) {
	// The eigenvalues are 3 along (1, 1) and 1 along (1, -1), so the ridge is 0.2.
	actual, err := computeWhiteningMatrix(mat.NewSymDense(2, []float64{2, 1, 1, 2}))
	testutil.RequireNoError(t, err)
	a, b := math.Sqrt(1.1/3.2), math.Sqrt(1.1/1.2)
	assertClose(t, "whitening matrix", actual.RawMatrix().Data, []float64{(a + b) / 2, (a - b) / 2, (a - b) / 2, (a + b) / 2}, 1e-12)
}

func TestBatchSampler_SamplesExactlyTheMatchesAndNonMatches(t *testing.T) {
	f, model := fitUncalibratedModel(t, Negative, infer.Settings{Negatives: 3})
	f.setVoters(f.voters[2:])
	sampler := newBatchSampler(f, model)
	assertClose(t, "weights of rows 31 and 32", sampler.rowWeights[31:33], []float32{0.5 / 32, 0.5 / 96}, 1e-9)
	isPositive := map[int]bool{}
	for i := range 128 * 60 {
		exampleIndex, _ := sampler.sampleRow(i % 128)
		isPositive[exampleIndex] = i%128 < 32
		if isPositive[exampleIndex] != slices.Contains(f.voters[0].RowIndexes, exampleIndex) {
			t.Fatalf("batch row %d has example %d, expected a match if and only if the row is below 32", i%128, exampleIndex)
		}
	}
	if len(isPositive) != 300 {
		t.Errorf("%d distinct examples were sampled, expected 300", len(isPositive))
	}
}

func TestBatchSampler_MixesOnlyCooccurringVoters(t *testing.T) {
	// Voters 0 and 2 co-occur 20 times. The weight of voter 2 is uniform on [0, 1] if they are mixed, and 0 otherwise.
	for minCooccurrence, expected := range map[int][]float64{20: {0.5, 1. / 12}, 21: {0, 0}} {
		f, model := fitUncalibratedModel(t, Mixed, infer.Settings{MinCooccurrence: minCooccurrence})
		model.MatchConditionings[0].Offset[0] = 0
		model.MatchConditionings[2].Offset[0] = 1
		sampler := newBatchSampler(f, model)
		weights := make([]float64, 10_000)
		for i := range weights {
			weights[i] = float64(sampler.sampleMixture(0, 0).Offset[0])
		}
		mean, variance := stat.MeanVariance(weights, nil)
		assertClose(t, "mean and variance", []float64{mean, variance}, expected, 0.01)
	}
}

func TestFit_CountsEachMatchOfARepeatedText(t *testing.T) {
	set := newClusterSet(infer.Settings{KeepDuplicates: true, MinMatches: 101})
	for i := range set.Examples {
		set.Examples[i].Text = fmt.Sprint("text ", i%7)
	}
	_, err := FitModel(t.Context(), set, Standard)
	testutil.AssertErrorContains(t, err, "(the maximum is 100)")
}
