package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service"
)

// shadowFlags select a daemon's shadow model.
type shadowFlags struct {
	modelPath  string
	sampleRate fraction
}

func (s *shadowFlags) addFlags(flags *pflag.FlagSet) {
	s.sampleRate = fraction{value: 0.1, isSet: true}
	flags.StringVar(&s.modelPath, "shadow-model", "", "second model `file`, which scores a sample of the records and only exports metrics")
	flags.Var(&s.sampleRate, "shadow-sample-rate", "fraction of the records that the shadow model scores")
}

func (s *shadowFlags) newConfig(a *app) service.ShadowConfig {
	if s.modelPath == "" {
		return service.ShadowConfig{}
	}
	loadModel := func(ctx context.Context) (*model.Model, error) { return a.resources.LoadModel(ctx, s.modelPath) }
	return service.ShadowConfig{LoadModel: loadModel, SampleRate: s.sampleRate.value}
}
