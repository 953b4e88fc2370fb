package nn

import (
	"errors"
	"math"

	"gorgonia.org/gorgonia"
)

// ErrDiverged reports a loss that is NaN or infinite.
var ErrDiverged = errors.New("training diverged: the loss is NaN or infinite; lower model.learning_rate")

// A Trainer evaluates a graph and updates its parameters with Adam. It is not safe for concurrent use.
type Trainer struct {
	machine    gorgonia.VM
	loss       Tensor
	parameters []Tensor
	gradients  gorgonia.Nodes
	// firstMoments and secondMoments are Adam's moving averages, indexed like parameters.
	firstMoments, secondMoments [][]float32
	stepCount                   int
}

// NewTrainer returns a trainer that minimizes the sum of the rows of loss. The caller must close it.
func (g *Graph) NewTrainer(loss Tensor) (*Trainer, error) {
	if g.err != nil {
		return nil, g.err
	}
	trainer := &Trainer{loss: loss, parameters: g.parameters}
	var nodes gorgonia.Nodes
	for _, parameter := range g.parameters {
		nodes = append(nodes, parameter.node)
		trainer.firstMoments = append(trainer.firstMoments, make([]float32, len(parameter.Data)))
		trainer.secondMoments = append(trainer.secondMoments, make([]float32, len(parameter.Data)))
	}
	totalLoss, err := gorgonia.Sum(loss.node)
	if err != nil {
		return nil, err
	}
	if trainer.gradients, err = gorgonia.Grad(totalLoss, nodes...); err != nil {
		return nil, err
	}
	trainer.machine = gorgonia.NewTapeMachine(g.graph)
	return trainer, nil
}

// EvaluateGraph runs the forward and backward passes on the current inputs. It returns the loss, or ErrDiverged.
func (t *Trainer) EvaluateGraph() (float64, error) {
	t.machine.Reset()
	if err := t.machine.RunAll(); err != nil {
		return 0, err
	}
	loss := 0.0
	for _, rowLoss := range t.loss.Data {
		loss += float64(rowLoss)
	}
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return 0, ErrDiverged
	}
	return loss, nil
}

// IterateParameters yields the weights of each parameter, with their gradient from the last EvaluateGraph.
// EvaluateGraph or RunStep must have been called at least once.
func (t *Trainer) IterateParameters(yield func(weights, gradient []float32) bool) {
	for i, parameter := range t.parameters {
		if !yield(parameter.Data, t.gradients[i].Value().Data().([]float32)) {
			return
		}
	}
}

// RunStep evaluates the graph, applies one Adam update and returns the loss before the update.
// weightDecay is the coefficient of an L2 penalty that is added to the gradient.
func (t *Trainer) RunStep(learningRate, weightDecay float64) (float64, error) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	loss, err := t.EvaluateGraph()
	if err != nil {
		return 0, err
	}
	t.stepCount++
	stepSize := float32(learningRate / (1 - math.Pow(beta1, float64(t.stepCount))))
	biasCorrection := float32(1 / (1 - math.Pow(beta2, float64(t.stepCount))))
	penalty := float32(weightDecay)
	parameterIndex := 0
	for weights, gradient := range t.IterateParameters {
		firstMoments := t.firstMoments[parameterIndex][:len(weights)]
		secondMoments := t.secondMoments[parameterIndex][:len(weights)]
		for i, g := range gradient[:len(weights)] {
			g += penalty * weights[i]
			m := beta1*firstMoments[i] + (1-beta1)*g
			v := beta2*secondMoments[i] + (1-beta2)*g*g
			firstMoments[i], secondMoments[i] = m, v
			weights[i] -= stepSize * m / (float32(math.Sqrt(float64(v*biasCorrection))) + epsilon)
		}
		parameterIndex++
	}
	return loss, nil
}

// Close releases the tape machine.
func (t *Trainer) Close() error { return t.machine.Close() }
