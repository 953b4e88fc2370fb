package fused

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// A topicGenerator generates examples whose vector is the axis of their class plus Gaussian noise. The last axis has no class.
type topicGenerator struct {
	random     *rand.Rand
	classCount int
	noise      float64
}

func newTopicGenerator(classCount int, noise float64) topicGenerator {
	return topicGenerator{rand.New(rand.NewPCG(11, 12)), classCount, noise}
}

func (g topicGenerator) generateExample(class int) infer.Example {
	example := infer.Example{Text: generateFillerText(g.random), Vector: make([]float32, g.classCount+1)}
	for i := range example.Vector {
		example.Vector[i] = float32(g.noise * g.random.NormFloat64())
	}
	example.Vector[class]++
	infer.ScaleToUnitNorm(example.Vector)
	return example
}

// generateSet returns a training set without votes or triage, in which example i has class i%classCount.
func (g topicGenerator) generateSet(exampleCount int) *infer.TrainingSet {
	set := &infer.TrainingSet{Schema: infer.Schema{LFs: make([]label.LF, 8), DimensionCount: g.classCount + 1}, Settings: infer.Settings{Triage: new(false)}}
	for class := range g.classCount {
		set.Classes = append(set.Classes, fmt.Sprint("class", class))
	}
	for i := range exampleCount {
		set.Examples = append(set.Examples, g.generateExample(i%g.classCount))
	}
	return set
}

func (g topicGenerator) addPhrases(set *infer.TrainingSet, classes ...int) {
	for _, class := range classes {
		exact := g
		exact.noise /= 2
		set.Phrases = append(set.Phrases, infer.PhraseSet{LF: class, Class: class, Examples: []infer.Example{exact.generateExample(class)}})
	}
}

func (g topicGenerator) addGold(set *infer.TrainingSet, countPerClass int, classes ...int) {
	for range countPerClass {
		for _, class := range classes {
			set.Gold = append(set.Gold, infer.GoldExample{Example: g.generateExample(class), Class: class})
		}
	}
}

// assertRecall checks the recall of each class on 100 new examples without votes, and returns their mean confidence and accuracy.
func (g topicGenerator) assertRecall(t *testing.T, model *Model, minRecall float64) (confidence, accuracy float64) {
	t.Helper()
	for class := range g.classCount {
		recall := 0.0
		for range 100 {
			prediction := model.PredictClass(new(g.generateExample(class)))
			bestClass, _ := prediction.FindBestClass()
			confidence += prediction.Probabilities[bestClass] / 100
			if bestClass == class {
				recall += 0.01
			}
		}
		if recall < minRecall {
			t.Errorf("recall of class %d = %.2f, expected at least %.2f", class, recall, minRecall)
		}
		accuracy += recall
		assertExplanationMatches(t, model, new(g.generateExample(class)))
	}
	return confidence / float64(g.classCount), accuracy / float64(g.classCount)
}

func predictBestClass(model *Model, example infer.Example) int {
	class, _ := model.PredictClass(&example).FindBestClass()
	return class
}
