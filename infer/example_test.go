package infer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// inverseCoverageModel weights each vote by the inverse of its LF's match count. Its exported fields are
// stored in the model file.
type inverseCoverageModel struct {
	Weights infer.Floats `json:"weights"`

	classCount int
}

func fitInverseCoverage(_ context.Context, set *infer.TrainingSet) (*inverseCoverageModel, error) {
	matchCounts := make([]int, len(set.LFs))
	for _, voter := range infer.ListVoters(set.Examples) {
		matchCounts[voter.LF] += len(voter.RowIndexes)
	}
	model := &inverseCoverageModel{}
	for _, matchCount := range matchCounts {
		model.Weights = append(model.Weights, 1/float32(max(matchCount, 1)))
	}
	return model, model.InitModel(set.Schema)
}

func (m *inverseCoverageModel) InitModel(schema infer.Schema) error {
	m.classCount = len(schema.Classes)
	return infer.CheckLength("weights", len(m.Weights), len(schema.LFs), "LF count")
}

func (*inverseCoverageModel) GetRequiredFeatures() label.Features { return 0 }

func (m *inverseCoverageModel) PredictClass(example *infer.Example) infer.Prediction {
	scores := make([]float64, m.classCount)
	for _, vote := range example.Votes {
		scores[vote.Class] += float64(m.Weights[vote.LF])
	}
	return infer.Prediction{Probabilities: infer.NormalizeWeights(scores), HasNoEvidence: len(example.Votes) == 0}
}

// A new family consists of a model type and a training function. Tasks can select it by name after it is
// added to the family table in internal/model.
func ExampleNewFamily() {
	family := infer.NewFamily("inverse-coverage", fitInverseCoverage)
	family.ReadsOnlyVotes = true

	schema := infer.Schema{Classes: []string{"billing", "outage"}, LFs: []label.LF{{Name: "refund"}, {Name: "down"}}}
	billingVote := label.Vote{LF: 0, Class: 0}
	conflict := infer.Example{Votes: []label.Vote{billingVote, {LF: 1, Class: 1}}}
	examples := []infer.Example{{Votes: []label.Vote{billingVote}}, {Votes: []label.Vote{billingVote}}, conflict}
	fitted, err := family.FitModel(context.Background(), &infer.TrainingSet{Schema: schema, Examples: examples})
	if err != nil {
		log.Fatal(err)
	}

	// Saving and loading a model file performs this round trip.
	data, err := json.Marshal(fitted)
	if err != nil {
		log.Fatal(err)
	}
	loaded := family.NewModel()
	if err := json.Unmarshal(data, loaded); err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.InitModel(infer.Schema{}))
	fmt.Println(loaded.InitModel(schema))
	fmt.Printf("%.2f\n", loaded.(infer.Classifier).PredictClass(&conflict).Probabilities)
	// Output:
	// weights has length 2, expected 0 (LF count)
	// <nil>
	// [0.25 0.75]
}
