package fused

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestFit_LearnsFromPhrasesAlone(t *testing.T) {
	for _, testCase := range []struct{ classCount, exampleCount int }{{2, 1}, {3, 12}, {3, 300}, {12, 5}, {12, 600}} {
		t.Run(fmt.Sprintf("%+v", testCase), func(t *testing.T) {
			generator := newTopicGenerator(testCase.classCount, 0.15)
			set := generator.generateSet(testCase.exampleCount)
			set.Settings.Triage = new(testCase.exampleCount < MinExampleCount)
			generator.addPhrases(set, listIndexes(testCase.classCount)...)
			generator.assertRecall(t, fitTestModel(t, set), 0.85)
			testutil.AssertEqual(t, "notes", len(set.Notes), 0)
		})
	}
}

func TestFit_NotesPhrasesThatContradictOtherLFs(t *testing.T) {
	generator := newTopicGenerator(3, 0.1)
	set := generator.generateSet(300)
	generator.addPhrases(set, 0, 1, 2)
	for i := range set.Examples {
		set.Examples[i].Votes = []label.Vote{{LF: i % 3, Class: []int{0, 2, 1}[i%3]}}
	}
	fitTestModel(t, set)
	testutil.AssertContains(t, strings.Join(set.Notes, "\n"), "for class1 (0 of 20 shared records agree)", "class2 (0 of 20")
}

func TestFit_DefaultClassIsWeakEvidence(t *testing.T) {
	// Two LFs match a third of class 1, and the default LF votes on all other rows.
	generator := newTopicGenerator(2, 0.15)
	set := generator.generateSet(900)
	set.LFs[0].Name = label.DefaultLFName
	for i := range set.Examples {
		set.Examples[i].Votes = []label.Vote{{}}
		if i%6 == 1 {
			set.Examples[i].Votes = []label.Vote{{LF: 1 + i/6%2, Class: 1}}
		}
	}
	model := fitTestModel(t, set)
	for class, minProbability := range []float64{0.9, 0.5} {
		confidentCount := 0
		for range 100 {
			example := generator.generateExample(class)
			example.Votes = []label.Vote{{}}
			if model.PredictClass(&example).Probabilities[class] > minProbability {
				confidentCount++
			}
			assertExplanationMatches(t, model, &example)
		}
		if confidentCount < 80 {
			t.Errorf("%d of 100 records of class %d with only the default vote have a probability above %g, expected at least 80", confidentCount, class, minProbability)
		}
	}
}

func TestFit_NegativeVoteOverridesTheVoteAndTheText(t *testing.T) {
	for _, testCase := range []struct{ classCount, exampleCount, negativeLF int }{{2, 300, 6}, {3, 300, 6}, {3, 300, 7}, {2, 20, 6}} {
		generator := newTopicGenerator(testCase.classCount, 0.2)
		set := generator.generateSet(testCase.exampleCount)
		for i := range set.Examples {
			set.Examples[i].Votes = []label.Vote{{LF: i % 6, Class: i % testCase.classCount}}
			if i%30 == 0 {
				set.Examples[i].NegativeVotes = []label.Vote{{LF: 6}}
			}
		}
		model := fitTestModel(t, set)
		example := generator.generateExample(0)
		example.Votes = []label.Vote{{}}
		testutil.AssertEqual(t, "class without a negative vote", predictBestClass(model, example), 0)
		example.NegativeVotes = []label.Vote{{LF: testCase.negativeLF}}
		if predictBestClass(model, example) == 0 {
			t.Errorf("%+v: class = 0, expected another class because of the negative vote", testCase)
		}
		assertExplanationMatches(t, model, &example)
	}
}
