package cli

import (
	"os"
	"runtime"
	"strings"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// pipelineFlags are shared by every command that runs the pipeline.
type pipelineFlags struct {
	format                                        string
	workerCount, maxRecordBytes, maxInflightBytes positiveInteger
	maxConsecutiveFaults                          positiveInteger
	// extraFields are read from files in addition to the task's fields.
	extraFields []string
}

// addFlags registers the flags. With an empty formatUsage it omits those that configure a source.
func (p *pipelineFlags) addFlags(a *app, flags *pflag.FlagSet, formatUsage string) {
	p.workerCount, p.maxRecordBytes, p.maxInflightBytes = positiveInteger(runtime.GOMAXPROCS(0)), stages.DefaultMaxRecordBytes, pipeline.DefaultMaxInflightBytes
	if formatUsage != "" {
		flags.StringVar(&p.format, "format", "", formatUsage)
		flags.Var(&p.maxInflightBytes, "max-inflight-bytes", "maximum size of the records that are read and not yet written")
		p.maxConsecutiveFaults = stages.MaxConsecutiveFaults
		flags.Var(&p.maxConsecutiveFaults, "max-consecutive-faults", "number of consecutive records that cannot be labeled at which the command stops")
	}
	flags.Var(&p.workerCount, "workers", "number of CPUs to use")
	flags.Var(&p.maxRecordBytes, "max-record-bytes", "maximum size of a record")
	a.addEncoderFlag(flags)
}

func (p *pipelineFlags) newRunner(a *app) stages.Runner {
	const maxWorkerCount = 1024 // each worker adds a goroutine in every stage
	return stages.Runner{
		Limits:               pipeline.Limits{WorkerCount: min(int(p.workerCount), maxWorkerCount), MaxInflightBytes: int(p.maxInflightBytes)},
		MaxConsecutiveFaults: int(p.maxConsecutiveFaults), Log: a.log, Hints: flagHints,
	}
}

// newFileConfig returns the configuration that reads paths, each in the format of its extension.
func (p *pipelineFlags) newFileConfig(a *app, paths []string) service.InputConfig {
	return service.InputConfig{Paths: paths, Stdin: a.stdin, ExtraFields: p.extraFields, MaxRecordBytes: int(p.maxRecordBytes), Runner: p.newRunner(a)}
}

// newTopicConfig returns the configuration that reads the topics that k names.
func (p *pipelineFlags) newTopicConfig(a *app, k kafkaFlags) service.InputConfig {
	config := p.newFileConfig(a, nil)
	config.Format, config.Connection, config.Topics, config.Codec.Registry = p.format, k.connection, k.topics, k.registry
	config.Codec.Protobuf = k.protobuf
	config.Connection.SASLPassword = os.Getenv(getEnvironmentName("sasl-password"))
	config.Codec.Registry.Password = os.Getenv(getEnvironmentName("schema-registry-password"))
	config.Codec.Registry.Token = os.Getenv(getEnvironmentName("schema-registry-token"))
	return config
}

func (a *app) addEncoderFlag(flags *pflag.FlagSet) {
	flags.StringVar(&a.resources.EncoderOverride, "encoder", "", "`directory` or hub name of the encoder, instead of the one named in the task or model")
	flags.StringVar(&a.resources.EncoderBackend, "encoder-backend", model.AutoBackend, "`name` of the encoder's back end: "+strings.Join(model.ListEncoderBackends(), ", "))
}

var topicFormatUsage = "`format` of the topic's values: " + strings.Join(codec.ListNames(), ", ") + " (default: " + codec.DefaultName + ")"
