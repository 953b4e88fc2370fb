package fused

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

func TestFit_NewRecordsOfARareClassRetainTheirVote(t *testing.T) {
	for _, testCase := range []struct {
		exampleCount, classCount int
		prior, cueRate           float64 // cueRate is the fraction of a rare class whose text has a word that predicts it
		isPriorFromGold          bool
	}{
		{exampleCount: 200, classCount: 2, prior: 0.05},
		{exampleCount: 1000, classCount: 2, prior: 0.02},
		{exampleCount: 1000, classCount: 2, prior: 0.3},
		{exampleCount: 2000, classCount: 2, prior: 0.05, cueRate: 0.6},
		{exampleCount: 1500, classCount: 4, prior: 0.04, cueRate: 0.6},
		{exampleCount: 2000, classCount: 2, prior: 0.04, cueRate: 0.6, isPriorFromGold: true},
	} {
		t.Run(fmt.Sprintf("%+v", testCase), func(t *testing.T) {
			random := rand.New(rand.NewPCG(5, 6))
			defaultClass := testCase.classCount - 1
			generateExample := func(class int) infer.Example {
				text := generateFillerText(random)
				if class != defaultClass && random.Float64() < testCase.cueRate {
					text += fmt.Sprintf(" cue%c%c", 'a'+class, 'a'+random.IntN(8))
				}
				return infer.Example{Text: text, Votes: []label.Vote{{LF: class, Class: class}}}
			}
			set := &infer.TrainingSet{Schema: infer.Schema{Classes: make([]string, testCase.classCount)}, Prior: make([]float64, testCase.classCount)}
			for i := range testCase.exampleCount {
				class := min(defaultClass, i/int(testCase.prior*float64(testCase.exampleCount)))
				set.Examples = append(set.Examples, generateExample(class))
				set.Prior[class] += 1 / float64(testCase.exampleCount)
				if testCase.isPriorFromGold && i%20 == 0 {
					set.Gold = append(set.Gold, infer.GoldExample{Example: set.Examples[i], Class: class})
				}
			}
			if testCase.isPriorFromGold {
				set.Prior = nil
			}
			model := fitTestModel(t, set)
			retainedCount := 0
			for range 200 {
				if class, _ := model.PredictClass(new(generateExample(0))).FindBestClass(); class == 0 {
					retainedCount++
				}
			}
			if retainedCount < 180 {
				t.Errorf("%d of 200 new records retained their vote, expected at least 180", retainedCount)
			}
		})
	}
}

func TestComputeMaxOverrideRate_AllowsTheVotesInExcessOfThePrior(t *testing.T) {
	// Of 400 votes, the prior explains 100 and two standard errors 40.
	actual := []float64{computeMaxOverrideRate(400, 0.1, 1000), computeMaxOverrideRate(100, 0.1, 1000), computeMaxOverrideRate(0, 0.1, 1000)}
	assertClose(t, "rates", actual, []float64{1.5*260/400 + 0.05, 0.05, 0.05}, 1e-12)
}

func TestFindRetentionMargin_IsAConformalQuantile(t *testing.T) {
	var actual []float64
	for _, maxRate := range []float64{0.1, 0.2, 0.4, 2} {
		actual = append(actual, findRetentionMargin([]float64{1, 3, -2, -1}, maxRate))
	}
	assertClose(t, "margins", actual, []float64{maxRetentionMargin, 3, 1, 0}, 0)
}
