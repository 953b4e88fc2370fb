package flow

import (
	"cmp"

	"github.com/weakstream/weakstream/infer"
)

// An architecture contains all parameters that differ between the compact flow and the paper's flow.
type architecture struct {
	// initializeModel sets the model's projection, flow shape and conditionings, and returns the projected examples.
	initializeModel func(*fitter, *Model) ([][]float32, error)
	couplingOptions
	stepCount, batchSize      int
	negativeCount             int // negative samples per positive sample
	learningRate, weightDecay float64
	noiseStdDev               float64 // of the Gaussian noise added to projected vectors during training
	sampling                  string
}

// resolveArchitecture returns the architecture that settings select, with their overrides applied.
func resolveArchitecture(settings infer.Settings) architecture {
	resolved := newCompactArchitecture()
	if settings.Flow == "paper" {
		resolved = newPaperArchitecture()
	}
	resolved.depth = cmp.Or(settings.Depth, resolved.depth)
	resolved.hidden.Width = cmp.Or(settings.Hidden, resolved.hidden.Width)
	resolved.stepCount = *cmp.Or(settings.Steps, &resolved.stepCount)
	resolved.learningRate = cmp.Or(settings.LearningRate, resolved.learningRate)
	resolved.negativeCount = cmp.Or(settings.Negatives, resolved.negativeCount)
	resolved.sampling = cmp.Or(settings.Sampling, resolved.sampling)
	return resolved
}
