package model

import (
	"sync"

	"github.com/weakstream/weakstream/internal/base/llm"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// Resources manage the objects that the tasks and models of one process share: the tagger, the encoders and the Go
// functions. The zero value is ready to use, and it is safe for concurrent use once its fields are set.
type Resources struct {
	Funcs      map[string]label.Func
	Downloader download.Client
	// EncoderOverride, if set, is the directory or hub name to load instead of the one that a task or model names.
	EncoderOverride string
	// EncoderBackend is one of ListEncoderBackends. It defaults to AutoBackend.
	EncoderBackend string
	// NoVectorCache disables the disk cache of training vectors.
	NoVectorCache bool
	// LLM answers the prompt LFs during fitting. It is nil unless ConfigureLLM has set it.
	LLM *llm.Client
	// OnEncoderLoaded, if set, is called after each encoder is loaded.
	OnEncoderLoaded func(Installation)

	analyzerOnce sync.Once
	analyzer     *tokenize.Analyzer
	encoderMutex sync.Mutex
	encoders     []*Encoder // oldest first
}

// GetAnalyzer returns the shared analyzer.
func (r *Resources) GetAnalyzer() *tokenize.Analyzer {
	r.analyzerOnce.Do(func() { r.analyzer = tokenize.NewAnalyzer() })
	return r.analyzer
}

// LoadTask reads, validates and compiles the task file at path.
func (r *Resources) LoadTask(path string) (*task.Compiled, error) {
	parsed, err := task.LoadTask(path)
	if err != nil {
		return nil, err
	}
	return r.CompileTask(parsed)
}

// CompileTask validates a task's model families and compiles its LFs.
func (r *Resources) CompileTask(parsed *task.Task) (*task.Compiled, error) {
	if err := validateFamilies(parsed); err != nil {
		return nil, err
	}
	compiled, err := parsed.CompileTask(r.GetAnalyzer(), r.Funcs)
	if err != nil {
		return nil, err
	}
	return compiled, validateCapabilities(compiled)
}
