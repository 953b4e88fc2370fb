package mlp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/label"
)

const (
	defaultHiddenWidth  = 128
	defaultStepCount    = 400
	defaultLearningRate = 1e-3
	batchSize           = 128
	dropoutRate         = 0.3
	weightDecay         = 1e-2
)

// FitModel trains a network on the teacher's probabilities and the fit-only votes, for the distinct examples that have a vote.
// It returns an error that wraps infer.ErrInsufficientData if those have fewer than two distinct texts.
func FitModel(ctx context.Context, set *infer.TrainingSet, teacher infer.Classifier) (*Model, error) {
	if err := set.EnsureVectors(ctx); err != nil {
		return nil, err
	}
	if err := set.SetSimilarityVotes(ctx); err != nil {
		return nil, err
	}
	examples, err := selectExamples(set)
	if err != nil {
		return nil, err
	}
	model, err := trainNetwork(ctx, set, examples, teacher)
	if err != nil {
		return nil, err
	}
	return model, model.shiftBiasToPrior(ctx, set)
}

func selectExamples(set *infer.TrainingSet) ([]infer.Example, error) {
	examples := set.Examples
	if !set.Settings.KeepDuplicates {
		examples = infer.DeduplicateExamples(examples)
	}
	examples = slices.DeleteFunc(slices.Clone(examples), func(example infer.Example) bool { return len(example.Votes)+len(listFitVotes(&example)) == 0 })
	if !slices.ContainsFunc(examples, func(example infer.Example) bool { return example.Text != examples[0].Text }) {
		return nil, fmt.Errorf("%w: the number of distinct texts with a vote is %d, expected at least 2; provide more distinct records",
			infer.ErrInsufficientData, min(1, len(examples)))
	}
	return examples, nil
}

func listFitVotes(example *infer.Example) []label.FitVote {
	if example.Fit == nil {
		return nil
	}
	return example.Fit.Classes
}

// computeTarget returns the mean of the teacher's prediction, if the example has a vote for it to read, and of each fit-only vote.
func computeTarget(example *infer.Example, teacher infer.Classifier, classCount int) []float64 {
	target := make([]float64, classCount)
	if len(example.Votes) > 0 {
		target = teacher.PredictClass(example).Probabilities
	}
	fitVotes := listFitVotes(example)
	if len(fitVotes) == 0 {
		return target
	}
	for _, vote := range fitVotes {
		for _, weight := range vote.Weights {
			target[weight.Class] += weight.Weight
		}
	}
	return infer.NormalizeWeights(target)
}

func trainNetwork(ctx context.Context, set *infer.TrainingSet, examples []infer.Example, teacher infer.Classifier) (*Model, error) {
	random := set.NewRandom()
	graph := nn.NewGraph(random)
	inputs := graph.AddInput(batchSize, set.DimensionCount)
	targets := graph.AddInput(batchSize, len(set.Classes))
	hidden := graph.AddHiddenLayer(nn.HiddenOptions{Width: cmp.Or(set.Settings.Hidden, defaultHiddenWidth), DropoutRate: dropoutRate}, inputs)
	output := graph.AddOutputLayer(nn.OutputOptions{Width: len(set.Classes)}, hidden)
	trainer, err := graph.NewTrainer(graph.AddCrossEntropyLoss(output.Tensor, targets))
	if err != nil {
		return nil, err
	}
	defer trainer.Close()

	// Sentence vectors have unit norm, whereas the weight initialization assumes components of unit variance.
	inputScale := float32(math.Sqrt(float64(set.DimensionCount)))
	stepCount := *cmp.Or(set.Settings.Steps, new(defaultStepCount))
	for step := range stepCount {
		clear(inputs.Data)
		for row := range batchSize {
			example := &examples[random.IntN(len(examples))]
			vec.AddScaledVector(inputs.GetRow(row), inputScale, example.Vector)
			for class, probability := range computeTarget(example, teacher, len(set.Classes)) {
				targets.GetRow(row)[class] = float32(probability)
			}
		}
		learningRate := cmp.Or(set.Settings.LearningRate, defaultLearningRate) * (1 - float64(step)/float64(stepCount))
		if _, err := trainer.RunStep(learningRate, weightDecay); err != nil {
			return nil, err
		}
		if err := set.ReportStep(ctx, stepCount); err != nil {
			return nil, err
		}
	}
	if _, err := trainer.EvaluateGraph(); stepCount > 0 && err != nil { // RunStep checks the loss only before its update
		return nil, err
	}
	model := &Model{Hidden: hidden.ExportDense(), Output: output.ExportDense()}
	for i := range model.Hidden.Weights {
		model.Hidden.Weights[i] *= inputScale
	}
	return model, nil
}

// shiftBiasToPrior makes the network's mean probabilities over set.Examples equal set.Prior, if that is set.
func (m *Model) shiftBiasToPrior(ctx context.Context, set *infer.TrainingSet) error {
	if set.Prior == nil {
		return nil
	}
	logits := make([][]float64, len(set.Examples))
	if err := set.RunParallel(ctx, len(logits), func(i int) { logits[i] = m.computeLogits(set.Examples[i].Vector) }); err != nil {
		return err
	}
	for class, shift := range infer.FitPriorShift(logits, set.Prior) {
		m.Output.Bias[class] += float32(shift)
	}
	return nil
}
