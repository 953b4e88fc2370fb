package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
)

// defaultSpanLayerCount is the number of layers of the default encoder that span models run. Later layers
// represent the sentence instead of its tokens.
const defaultSpanLayerCount = 3

// A tokenEncoder adapts an encoder to infer.TokenEncoder. identity is valid before the encoder is loaded.
type tokenEncoder struct {
	embed.Encoder
	identity embed.Identity
}

func (e *tokenEncoder) EncodeWords(words []string, maxSubwordCount int) (ids []int64, offsets []int) {
	encoding := e.Encoder.EncodeWords(words, maxSubwordCount)
	return encoding.IDs, encoding.Offsets
}

func (e *tokenEncoder) GetDimensionCount() int  { return e.identity.Dimensions }
func (e *tokenEncoder) GetMaxSubwordCount() int { return e.identity.GetMaxLength() - 2 } // the start and end tokens
func (e *tokenEncoder) IsStatic() bool          { return e.identity.Layers.GetLayerCount() == 0 }

// OpenTokenEncoders returns the encoders of a task's span model, which remain open until Close, and the manifest
// entry of the main one.
func (r *Resources) OpenTokenEncoders(ctx context.Context, t *task.Task) (*infer.TokenEncoders, *modelfile.Encoder, error) {
	staticEncoder, err := r.OpenEncoder(ctx, cmp.Or(t.ResolveEncoderName(), download.DefaultEncoder), 0)
	if errors.Is(err, embed.ErrLayerCount) {
		err = fmt.Errorf("%w: %w", infer.ErrNoTokenVectors, err)
	}
	if err != nil {
		return nil, nil, err
	}
	mainEncoder, err := r.OpenTaskEncoder(ctx, t, defaultSpanLayerCount)
	if err != nil {
		return nil, nil, err
	}
	return &infer.TokenEncoders{
		Main: &tokenEncoder{mainEncoder, mainEncoder.GetIdentity()}, Static: &tokenEncoder{staticEncoder, staticEncoder.GetIdentity()},
	}, mainEncoder.GetManifestEntry(), nil
}

// newStoredTokenEncoders returns the main and the static encoder of a model file without loading them, or nil.
func newStoredTokenEncoders(manifest *modelfile.Manifest) (encoders []*tokenEncoder) {
	if manifest.SpanLayerCount == nil || manifest.Encoder == nil {
		return nil
	}
	for _, layerCount := range []int{*manifest.SpanLayerCount, 0} {
		identity := manifest.Encoder.Identity
		identity.Layers = embed.NewLayerLimit(layerCount)
		encoders = append(encoders, &tokenEncoder{identity: identity})
	}
	return encoders
}

// openEncoders loads all encoders of the model.
func (m *Model) openEncoders(ctx context.Context, path string) (err error) {
	m.encoder, err = m.resources.openStoredEncoder(ctx, path, m.Manifest.Encoder)
	for i := 0; err == nil && i < len(m.tokenEncoders); i++ {
		entry := *m.Manifest.Encoder
		entry.Identity = m.tokenEncoders[i].identity
		m.tokenEncoders[i].Encoder, err = m.resources.openStoredEncoder(ctx, path, &entry)
	}
	return err
}

func (m *Model) releaseTokenEncoders() (err error) {
	for _, encoder := range m.tokenEncoders {
		err = errors.Join(err, m.resources.releaseEncoder(encoder.Encoder))
	}
	m.tokenEncoders = nil
	return err
}

// validateTokenVectors rejects the fit-only span LFs of a task that disables the head which learns from them.
func validateTokenVectors(t *task.Compiled) error {
	if t.Model.UsesTokenVectors() {
		return nil
	}
	for _, required := range listRequirements(t) {
		if required.isSpanLevel && required.capability == infer.FitOnlyVotes {
			return t.NewKeyError(required.key, "span models learn from %s with the encoder; remove it, or remove `encoder: none` and `token_vectors: false`", required.description)
		}
	}
	return nil
}
