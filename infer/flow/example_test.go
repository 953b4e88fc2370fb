package flow_test

import (
	"context"
	"fmt"
	"math"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/flow"
	"github.com/weakstream/weakstream/label"
)

// Each of two LFs matches one arc of the unit circle. The flow classifies a vector without votes.
func Example() {
	set := &infer.TrainingSet{
		Schema:   infer.Schema{Classes: []string{"billing", "outage"}, LFs: make([]label.LF, 2), DimensionCount: 4},
		Settings: infer.Settings{Steps: new(10)},
	}
	for i := range 40 {
		class := i % 2
		sine, cosine := math.Sincos(float64(class)*math.Pi/2 + float64(i)/100)
		set.Examples = append(set.Examples, infer.Example{
			Text:   fmt.Sprint("ticket ", i),
			Vector: []float32{float32(cosine), float32(sine), 0, 0},
			Votes:  []label.Vote{{LF: class, Class: class}},
		})
	}
	model, err := flow.FitModel(context.Background(), set, flow.Standard)
	if err != nil {
		panic(err)
	}
	class, _ := model.PredictClass(&infer.Example{Vector: []float32{0.28, 0.96, 0, 0}}).FindBestClass()
	fmt.Println(set.Classes[class])
	// Output: outage
}
