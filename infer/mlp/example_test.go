package mlp_test

import (
	"context"
	"fmt"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/mlp"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/label"
)

// A network that is trained on majority vote also classifies an example without votes.
func Example() {
	set := &infer.TrainingSet{
		Schema:   infer.Schema{Classes: []string{"billing", "outage"}, LFs: make([]label.LF, 2), DimensionCount: 2},
		Settings: infer.Settings{Steps: new(50)},
		Examples: []infer.Example{
			{Text: "refund", Vector: []float32{1, 0}, Votes: []label.Vote{{LF: 0, Class: 0}}},
			{Text: "offline", Vector: []float32{0, 1}, Votes: []label.Vote{{LF: 1, Class: 1}}},
		},
	}
	model, err := mlp.NewFamily(votes.NewMajorityFamily()).FitModel(context.Background(), set)
	if err != nil {
		panic(err)
	}
	class, _ := model.(infer.Classifier).PredictClass(&infer.Example{Vector: []float32{0.28, 0.96}}).FindBestClass()
	fmt.Println(set.Classes[class])
	// Output: outage
}
