// Package mlp implements the baselines that train a multilayer perceptron on sentence vectors, with the
// probabilities of a vote-based teacher model as targets.
//
// A fitted Model is immutable and safe for concurrent use, and never overrides unanimous votes.
// Call FitModel with a training set and a teacher, then Model.PredictClass.
package mlp

import (
	"cmp"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/label"
)

// unanimousVoteWeight is the probability mass assigned to the class of unanimous votes. It exceeds 0.5, so that class ranks first.
const unanimousVoteWeight = 0.6

// A Model is a fitted network with one hidden layer. Its fields are exported only for serialization.
type Model struct {
	Hidden nn.Dense `json:"hidden"`
	Output nn.Dense `json:"output"`
}

// InitModel implements infer.Model.
func (m *Model) InitModel(schema infer.Schema) error {
	return cmp.Or(
		m.Hidden.CheckShape("hidden", schema.DimensionCount),
		infer.CheckLength("output.bias", m.Output.GetOutputCount(), len(schema.Classes), "class count"),
		m.Output.CheckShape("output", m.Hidden.GetOutputCount()),
	)
}

// GetRequiredFeatures implements infer.Model.
func (*Model) GetRequiredFeatures() label.Features { return label.SentenceVectorFeature }

// PredictClass implements infer.Classifier.
func (m *Model) PredictClass(example *infer.Example) infer.Prediction {
	probabilities := infer.ApplySoftmax(m.computeLogits(example.Vector))
	if class, isUnanimous := infer.FindUnanimousClass(example.Votes); isUnanimous {
		floats.Scale(1-unanimousVoteWeight, probabilities)
		probabilities[class] += unanimousVoteWeight
	}
	return infer.Prediction{Probabilities: probabilities}
}

func (m *Model) computeLogits(vector []float32) []float64 {
	activations := make([]float32, m.Hidden.GetOutputCount())
	m.Hidden.ComputeOutputs(activations, vec.NewMatrix(vector, len(vector)))
	vec.ApplyLeakyReLU(activations)
	outputs := make([]float32, m.Output.GetOutputCount())
	m.Output.ComputeOutputs(outputs, vec.NewMatrix(activations, len(activations)))
	logits := make([]float64, len(outputs))
	for class, output := range outputs {
		logits[class] = float64(output)
	}
	return logits
}
