// Package model defines a frozen model: the table of model families, what a model file stores, and the
// resources, such as encoders, that loaded models share.
//
//	var resources model.Resources
//	defer resources.Close()
//	labelModel, err := resources.LoadModel(ctx, "support.model")
//	chain := stages.BuildChain(labelModel.GetChainConfig())
package model

import (
	"errors"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
)

// A Model is a loaded model file. It is safe for concurrent use until its Resources are closed.
type Model struct {
	Manifest      modelfile.Manifest
	Task          *task.Compiled
	Scorer        *stages.Scorer
	Baseline      Baseline
	encoder       embed.Encoder   // nil if the model reads no vectors
	tokenEncoders []*tokenEncoder // the main and the static encoder of the span model, or nil
	resources     *Resources
}

// Close releases the model's encoder before its Resources are closed, unless another model uses it.
// The model must not be in use, and must not be used afterwards.
func (m *Model) Close() error {
	encoder := m.encoder
	if encoder == nil {
		return nil
	}
	m.encoder = nil
	return errors.Join(m.resources.releaseEncoder(encoder), m.releaseTokenEncoders())
}

// GetChainConfig returns the configuration of the chain from decode to redact.
func (m *Model) GetChainConfig() stages.ChainConfig {
	config := m.GetUnredactedChainConfig()
	config.RedactedEntities = m.Task.Output.Redact
	return config
}

// GetUnredactedChainConfig ends the chain after score, for results that are compared with gold or with the input.
func (m *Model) GetUnredactedChainConfig() stages.ChainConfig {
	config := m.Task.GetChainConfig()
	config.Scorer = m.Scorer
	config.Encoder = m.encoder
	return config
}

// GetOutputChainConfig returns the configuration of the chain from decode to encode, with JSON results.
func (m *Model) GetOutputChainConfig() stages.ChainConfig {
	config := m.GetChainConfig()
	config.Serializer = stages.NewResultSerializer(m.GetOutputSchema())
	config.MergeKey = m.Task.Output.MergeInto
	return config
}

// GetOutputSchema describes the model's results.
func (m *Model) GetOutputSchema() stages.OutputSchema {
	output := m.Task.Output
	return stages.OutputSchema{
		Schema: m.Scorer.Schema, ModelID: m.Manifest.ID, IsSentenceLevel: m.Task.Input.IsSentenceLevel(),
		IncludeText: output.HasText(), IncludeMarginals: output.Marginals, Fields: output.Fields, MergeKey: output.MergeInto, OffsetUnit: output.GetOffsetUnit(),
	}
}
