// Package weakstream converts text to weak labels with a frozen label model.
//
// Fit creates a model file from a task file and unlabeled records. Open loads one, to label single
// records with Label or a Kafka topic with Consume. The results are those of the weakstream command.
//
//	model, err := weakstream.Open(ctx, "support.model", weakstream.Options{})
//	defer model.Close()
//	result, err := model.LabelText(ctx, "I was charged twice")
package weakstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/llm"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/train"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

type (
	// A Func is a labeling function written in Go. Its argument is a Text.
	Func = label.Func
	// Text is a record's text, with its tokens and fields.
	Text = label.Text
	// A Result is the labels of one record.
	Result = stages.Result
	// A Fault is the error for a record that cannot be labeled. Other records are not affected.
	Fault = stages.Fault
	// A Summary describes a fit.
	Summary = train.Summary
	// An LLM is the OpenAI-compatible endpoint of prompt LFs.
	LLM = llm.Endpoint
	// A Connection has the addresses and credentials of a Kafka cluster.
	Connection = kafka.Connection
	// Counts are the numbers of records that Consume delivered, by outcome.
	Counts = stages.Counts
)

// ErrFiltered is the error of Label, LabelText and LabelJSON for a record for which the task's input.where is false.
var ErrFiltered = stages.ErrFiltered

// Options configure both Fit and Open. The zero value is ready to use.
type Options struct {
	// Funcs are the Go functions that the task names with `func`.
	Funcs map[string]Func
	// Encoder is a directory or hub name to load instead of the one that the task or model names.
	Encoder string
	// EncoderBackend is "go" or "onnxruntime". The default is the fastest one that can run the encoder.
	EncoderBackend string
	// Offline disables downloads of ONNX Runtime and of the encoder.
	Offline bool
	// NoVectorCache disables the disk cache of training vectors and LLM replies in the user's cache directory.
	NoVectorCache bool
	// Workers defaults to the number of CPUs that the process may use.
	Workers int
	// Log receives warnings and progress, and never a record's text. The zero Logger discards everything.
	Log zerolog.Logger
}

func (o Options) newResources() *model.Resources {
	return &model.Resources{
		Funcs: o.Funcs, EncoderOverride: o.Encoder, EncoderBackend: o.EncoderBackend, NoVectorCache: o.NoVectorCache,
		Downloader: download.Client{Offline: o.Offline},
	}
}

func (o Options) newRunner() stages.Runner {
	return stages.Runner{Limits: pipeline.Limits{WorkerCount: max(0, o.Workers)}, Log: o.Log}
}

// A FitJob names the files of a fit.
type FitJob struct {
	Task   string   // the task file
	Inputs []string // files of records, in any format that the command reads
	Gold   []string // files of records with gold labels, in label and in spans or tags; optional
	Out    string   // the model file to write
	// Seed defaults to 1 and MaxRows to 200,000, as in the command.
	Seed    uint64
	MaxRows int
	// TargetPrecision, if nonzero, sets the model's thresholds from cross-validated predictions for Gold.
	TargetPrecision float64
	// LLM receives a sample of the texts if the task has a prompt LF. Fit reads no environment variable for it.
	LLM LLM
}

// Fit fits the task's label models and writes the model file atomically. Invalid records
// are logged, skipped, and counted in the summary.
func Fit(ctx context.Context, job FitJob, options Options) (*Summary, error) {
	if err := train.ValidateTargetPrecision(job.TargetPrecision, job.Gold != nil); job.TargetPrecision != 0 && err != nil {
		return nil, fmt.Errorf("invalid FitJob: %w", err)
	}
	resources := options.newResources()
	defer resources.Close()
	if err := resources.ConfigureLLM(job.LLM, options.Log); err != nil {
		return nil, err
	}
	compiled, err := resources.LoadTask(job.Task)
	if err != nil {
		return nil, err
	}
	if err := fileio.CheckDistinctPath(job.Out, slices.Concat(compiled.ListPaths(), job.Inputs, job.Gold)); err != nil {
		return nil, err
	}
	trainJob := train.Job{
		Task: compiled, GoldReader: eval.NewGoldReader(compiled, "", ""), Seed: cmp.Or(job.Seed, train.DefaultSeed), MaxRowCount: max(0, job.MaxRows),
		TargetPrecision: job.TargetPrecision,
	}
	if trainJob.Input, err = service.OpenInput(ctx, compiled, service.InputConfig{Paths: job.Inputs, Runner: options.newRunner()}); err != nil {
		return nil, err
	}
	defer trainJob.Input.Close()
	if job.Gold != nil {
		if trainJob.GoldInput, err = service.OpenInput(ctx, compiled, service.InputConfig{Paths: job.Gold, Runner: options.newRunner()}); err != nil {
			return nil, err
		}
	}
	result, err := train.FitModel(ctx, resources, trainJob)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return result.Summary, result.File.SaveFile(job.Out)
}

// A Model is an open model file. It is safe for concurrent use until Close.
type Model struct {
	options                  Options
	resources                *model.Resources
	model                    *model.Model
	resultChain, outputChain []stages.Stage
}

// Open loads a model file. It returns an error if the file is corrupt, was fitted with a different encoder,
// or requires a Go function that is not in options.Funcs.
func Open(ctx context.Context, path string, options Options) (*Model, error) {
	resources := options.newResources()
	loaded, err := resources.LoadModel(ctx, path)
	if err != nil {
		return nil, errors.Join(err, resources.Close())
	}
	return &Model{
		options: options, resources: resources, model: loaded,
		resultChain: stages.BuildChain(loaded.GetChainConfig()), outputChain: stages.BuildChain(loaded.GetOutputChainConfig()),
	}, nil
}

// ID returns the hash that identifies the model in its outputs.
func (m *Model) ID() string { return m.model.Manifest.ID }

// Close frees the encoder. No call may be in progress.
func (m *Model) Close() error { return m.resources.Close() }

// Label labels one JSON record, on the calling goroutine. An error of type *Fault affects only this record.
func (m *Model) Label(ctx context.Context, record []byte) (*Result, error) {
	return m.labelRecord(ctx, &stages.Record{Value: record})
}

// LabelText is Label for a plain text, which has no fields.
func (m *Model) LabelText(ctx context.Context, text string) (*Result, error) {
	return m.labelRecord(ctx, &stages.Record{Value: []byte(text), IsPlainText: true})
}

// LabelJSON is Label with the result as the JSON object that the commands write, merged if the task sets output.merge_into.
func (m *Model) LabelJSON(ctx context.Context, record []byte) ([]byte, error) {
	labeled := &stages.Record{Value: record}
	err := stages.ProcessRecord(ctx, m.outputChain, labeled)
	return labeled.Output, err
}

func (m *Model) labelRecord(ctx context.Context, record *stages.Record) (*Result, error) {
	if err := stages.ProcessRecord(ctx, m.resultChain, record); err != nil {
		return nil, err
	}
	return &record.Result, nil
}

// A Consumer configures Consume. The topics must exist, and the input topics must contain JSON records.
type Consumer struct {
	Connection
	// The input topics are Topic, unless it is empty, and Topics.
	Topic  string
	Topics []string
	Group  string
	// OutTopic may contain "{label}": a result is then written to the topic of each of its labels.
	OutTopic string
	// UnlabeledTopic receives the results without a label. If it is empty they are written to OutTopic, or
	// with "{label}" are faults.
	UnlabeledTopic string
	// DeadLetterTopic receives the records that cannot be labeled. Without it the first such record stops
	// the consumer, unless SkipFaults is set.
	DeadLetterTopic string
	SkipFaults      bool
	// ExactlyOnce writes in transactions, so that a failure never duplicates an output.
	ExactlyOnce bool
}

// Consume labels topics as a member of a consumer group, as `weakstream run` does. When ctx is done it
// drains the records in flight, commits, leaves the group and returns no error.
func (m *Model) Consume(ctx context.Context, consumer Consumer) (Counts, error) {
	topics := slices.DeleteFunc(append([]string{consumer.Topic}, consumer.Topics...), func(topic string) bool { return topic == "" })
	slices.Sort(topics)
	if len(topics) == 0 || consumer.Group == "" || consumer.OutTopic == "" {
		return Counts{}, fmt.Errorf("invalid Consumer: Topic %q, Group %q and OutTopic %q must all be non-empty", consumer.Topic, consumer.Group, consumer.OutTopic)
	}
	runner := m.options.newRunner()
	runner.StopAtFault = consumer.DeadLetterTopic == "" && !consumer.SkipFaults
	return service.RunConsumer(ctx, service.ConsumerConfig{
		Model:        service.NewFixedModelSource(m.model),
		Input:        service.InputConfig{Connection: consumer.Connection, Topics: slices.Compact(topics), Runner: runner},
		Subscription: kafka.Subscription{Group: consumer.Group, ExactlyOnce: consumer.ExactlyOnce},
		Topics:       kafka.Topics{Labels: consumer.OutTopic, Unlabeled: consumer.UnlabeledTopic, DeadLetters: consumer.DeadLetterTopic},
	})
}
