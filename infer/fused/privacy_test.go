package fused

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// generateFillerText returns six random words that predict no class.
func generateFillerText(random *rand.Rand) string {
	vocabulary := strings.Fields("we you it was is not very just here there then when what some more less old new big small")
	words := make([]string, 6)
	for i := range words {
		words[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return strings.Join(words, " ")
}

// listStoredNgrams returns the n-grams of text that contain word and whose hash is in a vocabulary of model.
func listStoredNgrams(model *Model, text, word string) (stored []string) {
	hashes := model.Featurizer.Ngrams
	segment{text: text}.visitNgrams(func(hash ngram, ngramText string, _ bool) {
		if strings.Contains(ngramText, word) && slices.Contains(hashes, hash) {
			stored = append(stored, ngramText)
		}
	})
	return stored
}

func TestFit_StoresNoRareWordOrIdentifier(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	set := &infer.TrainingSet{Schema: infer.Schema{Classes: testSchema.Classes}, Prior: []float64{0.5, 0.5}}
	for range 300 {
		set.Examples = append(set.Examples, infer.Example{Text: generateFillerText(random)})
	}
	testCases := []struct {
		word, format string
		recordCount  int
		isDistinct   bool
		isStored     bool
	}{
		{word: "okonkwo", format: "it was Okonkwo", recordCount: 2, isDistinct: true},
		{word: "lindqvist", format: "it was Lindqvist", recordCount: 40},
		{word: "abernathy", format: "it was Abernathy, #%d", recordCount: 8},
		{word: "jdoe", format: "jdoe@example.org", recordCount: 20, isDistinct: true},
		{word: "very.", format: "very.small@example.org", recordCount: 20, isDistinct: true},
		{word: "hunter", format: "hunter22", recordCount: 20, isDistinct: true},
		{word: "qx", format: "QX-4471", recordCount: 20, isDistinct: true},
		{word: "invoice", format: "invoice", recordCount: 3, isDistinct: true, isStored: true},
		{word: "31337", format: "31337", recordCount: 2, isDistinct: true, isStored: true}, // as the shape 00000
	}
	for _, testCase := range testCases {
		for i := range testCase.recordCount {
			text := strings.ReplaceAll(testCase.format, "%d", fmt.Sprint(i))
			if testCase.isDistinct {
				text += " " + generateFillerText(random)
			}
			set.Examples = append(set.Examples, infer.Example{Text: text})
		}
	}
	for i := range set.Examples {
		set.Examples[i].Votes = []label.Vote{{LF: i % 4, Class: i % 2}}
		set.Gold = append(set.Gold, infer.GoldExample{Example: set.Examples[i], Class: i / 4 % 2})
	}
	goldOnly := infer.GoldExample{Example: infer.Example{Text: "it was Vasquez", Votes: []label.Vote{{LF: 4}}}}
	set.Gold = append(set.Gold, slices.Repeat([]infer.GoldExample{goldOnly}, 8)...)
	model := fitTestModel(t, set)
	if actual := listStoredNgrams(model, goldOnly.Text, "vasquez"); actual != nil {
		t.Errorf("stored n-grams = %q, expected none of a word that only duplicate gold rows contain", actual)
	}
	for _, testCase := range testCases {
		if actual := listStoredNgrams(model, testCase.format, testCase.word); (actual != nil) != testCase.isStored {
			t.Errorf("%q: stored n-grams = %q, expected any: %v", testCase.format, actual, testCase.isStored)
		}
	}
}

func TestWordFrequencies_CountsRecordsInsteadOfSentences(t *testing.T) {
	set := &infer.TrainingSet{Records: make([]infer.Example, 1)}
	for _, verb := range []string{"came", "sat", "ate", "paid", "left"} {
		set.Examples = append(set.Examples, infer.Example{Text: "Okonkwo " + verb})
		set.Records[0].Text += "Okonkwo " + verb + ". "
	}
	if actual := newFitter(set).wordCounts.listStorableWords("Okonkwo"); actual[0] {
		t.Error("a word in five sentences of one record is storable, expected it to be rare")
	}
}

func TestFit_LearnsRepeatedTemplatesThroughSharedBuckets(t *testing.T) {
	templates := []string{"kindly reset Okonkwo password", "parcel never arrived today"}
	set := &infer.TrainingSet{Schema: infer.Schema{Classes: testSchema.Classes}}
	for i := range 200 {
		set.Examples = append(set.Examples, infer.Example{Text: fmt.Sprint(templates[i%2], " ", i)})
		if i < 100 {
			set.Examples[i].Votes = []label.Vote{{LF: i % 4, Class: i % 2}}
		}
	}
	model := fitTestModel(t, set)
	for expected, text := range templates {
		example := &infer.Example{Text: text}
		if actual, _ := model.PredictClass(example).FindBestClass(); actual != expected {
			t.Errorf("%q has class %d, expected %d", text, actual, expected)
		}
		assertExplanationMatches(t, model, example)
		if actual := listStoredNgrams(model, text, ""); actual != nil {
			t.Errorf("stored n-grams = %q, expected none", actual)
		}
	}
	matchCount := 0
	for i := range 26 * 26 {
		matchCount += len(model.Featurizer.extractNgramFeatures(&infer.Example{Text: fmt.Sprintf("guess%c%c", 'a'+i%26, 'a'+i/26)}))
	}
	if matchCount < 26*26/10 {
		t.Errorf("%d of 676 absent words have a weight, expected at least 10%%, so that a weight does not identify a word", matchCount)
	}
}
