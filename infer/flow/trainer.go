package flow

import (
	"math/rand/v2"

	"github.com/weakstream/weakstream/infer/nn"
)

// couplingOptions configure the networks of the couplings.
type couplingOptions struct {
	depth  int // the number of couplings
	hidden nn.HiddenOptions
	// hasSeparateNetworks selects one hidden layer each for the log scale and the shift, and applies tanh to both.
	hasSeparateNetworks bool
	// isIdentityInitialized initializes the output layers to zero.
	isIdentityInitialized bool
}

// A flowTrainer trains a realNVP. The caller fills inputs before each step.
type flowTrainer struct {
	*nn.Trainer
	inputs    *batch
	couplings []trainableCoupling
}

type trainableCoupling struct {
	hidden          []*nn.HiddenLayer
	logScale, shift *nn.OutputLayer
}

// newFlowTrainer builds the graph of a flow with the widths of shape. The batch size is len(rowWeights).
func newFlowTrainer(shape *realNVP, options couplingOptions, rowWeights []float32, random *rand.Rand) (*flowTrainer, error) {
	graph := nn.NewGraph(random)
	rowCount := len(rowWeights)
	halves := []nn.Tensor{graph.AddInput(rowCount, shape.HalfWidths[0]), graph.AddInput(rowCount, shape.HalfWidths[1])}
	trainer := &flowTrainer{inputs: &batch{halves: [2][]float32{halves[0].Data, halves[1].Data}}}
	var conditions []nn.Tensor
	if shape.ConditionWidth > 0 {
		conditions = append(conditions, graph.AddInput(rowCount, shape.ConditionWidth))
		trainer.inputs.conditions = conditions[0].Data
	}

	var logScales []nn.Tensor
	for i := range options.depth {
		transformed := &halves[1-i%2]
		layers := addCoupling(graph, options, append([]nn.Tensor{halves[i%2]}, conditions...), transformed.ColumnCount)
		*transformed = graph.AddAffineTransform(*transformed, layers.logScale.Tensor, layers.shift.Tensor)
		logScales = append(logScales, layers.logScale.Tensor)
		trainer.couplings = append(trainer.couplings, layers)
	}
	var err error
	trainer.Trainer, err = graph.NewTrainer(graph.AddFlowLoss(rowWeights, halves, logScales))
	return trainer, err
}

func addCoupling(graph *nn.Graph, options couplingOptions, inputs []nn.Tensor, outputWidth int) trainableCoupling {
	hidden := []*nn.HiddenLayer{graph.AddHiddenLayer(options.hidden, inputs...)}
	if options.hasSeparateNetworks {
		hidden = append(hidden, graph.AddHiddenLayer(options.hidden, inputs...))
	}
	outputOptions := nn.OutputOptions{Width: outputWidth, HasTanh: true, IsZeroInitialized: options.isIdentityInitialized}
	logScale := graph.AddOutputLayer(outputOptions, hidden[0])
	outputOptions.HasTanh = options.hasSeparateNetworks
	shift := graph.AddOutputLayer(outputOptions, hidden[len(hidden)-1])
	return trainableCoupling{hidden: hidden, logScale: logScale, shift: shift}
}

// exportCouplings returns a copy of the current weights for inference.
func (t *flowTrainer) exportCouplings() (couplings []coupling) {
	for _, layers := range t.couplings {
		exported := coupling{LogScale: layers.logScale.ExportDense(), Shift: layers.shift.ExportDense()}
		for _, hidden := range layers.hidden {
			exported.Hidden = append(exported.Hidden, hidden.ExportDense())
		}
		couplings = append(couplings, exported)
	}
	return couplings
}
