package nn_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/weakstream/weakstream/infer/nn"
)

// A network with one hidden layer learns exclusive or.
func Example() {
	graph := nn.NewGraph(rand.New(rand.NewPCG(1, 2)))
	inputs, targets := graph.AddInput(4, 2), graph.AddInput(4, 2)
	hidden := graph.AddHiddenLayer(nn.HiddenOptions{Width: 16}, inputs)
	logits := graph.AddOutputLayer(nn.OutputOptions{Width: 2}, hidden)
	trainer, err := graph.NewTrainer(graph.AddCrossEntropyLoss(logits.Tensor, targets))
	if err != nil {
		panic(err)
	}
	defer trainer.Close()

	copy(inputs.Data, []float32{0, 0, 0, 1, 1, 0, 1, 1})
	copy(targets.Data, []float32{1, 0, 0, 1, 0, 1, 1, 0})
	for range 100 {
		if _, err := trainer.RunStep(0.05, 0); err != nil {
			panic(err)
		}
	}
	for row := range 4 {
		fmt.Println(inputs.GetRow(row), logits.GetRow(row)[1] > logits.GetRow(row)[0])
	}
	// Output:
	// [0 0] false
	// [0 1] true
	// [1 0] true
	// [1 1] false
}
