package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/pipeline"
)

type replayOptions struct {
	modelPath, onError, checkpointPath string
	pipeline                           pipelineFlags
	kafka                              kafkaFlags
	onLostOffset                       lostOffsetFlag
	rangeFlags
	shard   shardFlag
	topics  kafka.Topics
	outputs outputFlags
}

// A shardFlag is the value of --shard.
type shardFlag struct{ kafka.Shard }

func (*shardFlag) Type() string { return "I/N" }

func (f *shardFlag) Set(text string) (err error) {
	f.Shard, err = kafka.ParseShard(text)
	return err
}

func (a *app) newReplayCommand() *cobra.Command {
	var options replayOptions
	command := &cobra.Command{
		Use:   "replay --model MODEL --brokers A,B --topic T (--out-topic O | --output FILE)",
		Short: "Label a fixed range of a topic, and exit",
		Long: `Replay labels the offsets [from, to) of each partition, as they are when it starts. It joins no group
and commits nothing. It continues after a record that it cannot read, and then exits 3.`,
		Example: `  weakstream replay --model support.model --brokers localhost:9092 --topic tickets --output labels.jsonl
  weakstream replay --model support.model --brokers localhost:9092 --topic tickets \
    --from 2027-01-01T00:00:00Z --out-topic labels`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runReplay(command.Context(), &options) },
	}
	flags := command.Flags()
	addModelFlag(command, &options.modelPath)
	options.kafka.addFlags(flags)
	options.addFlags(flags)
	addTopicFlags(flags, &options.topics)
	options.outputs.addFlags(flags, "`file` to write the labels to, or - for standard output")
	options.pipeline.addFlags(a, flags, topicFormatUsage)
	flags.StringVar(&options.onError, "on-error", "", "`policy` for a record that cannot be labeled: stop, skip or dead-letter (default: dead-letter if there is such a topic, else skip)")
	flags.StringVar(&options.checkpointPath, "checkpoint", "", "`file` that stores the progress, so that the same command resumes after an interruption")
	flags.Var(&options.shard, "shard", "label only part `I/N` of the range, with I from 0 to N-1, so that N processes share it")
	options.onLostOffset.addFlag(flags)
	a.addJSONFlag(command)
	markFlagsRequired(command, "brokers", "topic")
	return command
}

func (options *replayOptions) validateFlags() (stopAtFault bool, err error) {
	if (options.topics.Labels == "") == (options.outputs.outputPath == "") {
		return false, newUsageError("replay requires exactly one of --out-topic and --output")
	}
	if options.topics.Unlabeled != "" && options.topics.Labels == "" {
		return false, newUsageError("--unlabeled-topic requires --out-topic")
	}
	format, err := export.FindFormat("", options.outputs.outputPath)
	if err != nil {
		return false, usageError{err}
	}
	if format.Name != export.JSONLines {
		return false, newUsageError("replay writes JSON Lines; for %s, run `weakstream label` with the same --brokers, --topic, --from and --to", format.Name)
	}
	if options.checkpointPath != "" && (fileio.IsCompressed(options.outputs.outputPath) || fileio.IsCompressed(options.outputs.rejectsPath)) {
		return false, newUsageError("a compressed file cannot be resumed; with --checkpoint, compress it afterwards")
	}
	err = cmp.Or(options.kafka.validateFlags(options.pipeline.format, options.topics), options.rangeFlags.validateFlags(options.kafka.topics), options.onLostOffset.validateFlag())
	stopAtFault, policyErr := applyFaultPolicy(options.onError, "skip", &options.topics)
	return stopAtFault, cmp.Or(err, policyErr, validateChoice("compression", options.topics.Compression, kafka.CompressionNames...))
}

func (a *app) runReplay(ctx context.Context, options *replayOptions) error {
	stopAtFault, err := options.validateFlags()
	if err != nil {
		return err
	}
	labelModel, err := a.resources.LoadModel(ctx, options.modelPath)
	if err != nil {
		return err
	}
	input := options.pipeline.newTopicConfig(a, options.kafka)
	input.From, input.To, input.Runner.StopAtFault = options.from, options.to, stopAtFault
	input.OnLostOffset, input.Shard = options.onLostOffset.getPosition(), options.shard.Shard
	input.Progress, input.ProgressTitle = a.selectProgressDisplay(options.outputs.outputPath), "replaying"
	report, err := service.ReplayTopic(ctx, labelModel, service.ReplayConfig{
		Input: input, Topics: options.topics, ModelPath: options.modelPath,
		OutputPath: options.outputs.outputPath, RejectsPath: options.outputs.rejectsPath, CheckpointPath: options.checkpointPath, Stdout: a.stdout,
	})
	if err != nil {
		return options.appendResumeInstructions(err)
	}
	a.rejectedCount = report.Rejected
	reportOutput := a.stdout
	if options.outputs.outputPath == files.StandardStream {
		reportOutput = a.stderr
	}
	return a.writeReport(reportOutput, report, func(w *reportWriter) { renderReplayReport(w, report) })
}

// appendResumeInstructions adds the resume instructions to the error of a partial replay.
func (options *replayOptions) appendResumeInstructions(err error) error {
	partial, isPartial := errors.AsType[*service.PartialReplayError](err)
	if errors.Is(err, pipeline.ErrStopped) {
		err = errors.New("interrupted")
	}
	if !isPartial {
		return err
	}
	requiresChange := hint.FindCode(err) == hint.LostOffset || hint.FindCode(err) == hint.FaultLimit
	err = errors.New(flagHints.FormatError(err))
	switch {
	case options.checkpointPath != "" && requiresChange:
		return fmt.Errorf("%w\nWith that flag added, the replay resumes from its checkpoint", err)
	case options.checkpointPath != "":
		return fmt.Errorf("%w; run the same command to resume", err)
	case options.topics.Labels != "" || options.outputs.outputPath == files.StandardStream:
		return fmt.Errorf("%w\nTo resume, run it again with --from %s --to %s", err, kafka.FormatPosition(partial.RemainingRanges, false), kafka.FormatPosition(partial.RemainingRanges, true))
	}
	return fmt.Errorf("%w\nNothing was written; with --checkpoint FILE a replay can be resumed", err)
}

func renderReplayReport(w *reportWriter, r service.ReplayReport) {
	subject := r.Topic
	if r.Shard != "" {
		subject = "shard " + r.Shard + " of " + r.Topic
	}
	w.writeLine("Replayed %s with model %s: %s labeled, %s rejected, %s.", subject, r.Model, formatInteger(r.Labeled), formatInteger(r.Rejected), formatCount(r.Tombstones, "tombstone"))
	if r.Filtered > 0 {
		w.writeLine("Filtered %s by input.where.", formatCount(r.Filtered, "record"))
	}
	if r.SkippedCount > 0 {
		w.writeLine("Skipped %s by --on-lost-offset.", formatCount(r.SkippedCount, "offset"))
	}
	var rows [][]string
	for _, offsets := range r.Ranges {
		rows = append(rows, []string{strings.TrimPrefix(fmt.Sprint(offsets.Topic, ":", offsets.Partition), ":"), fmt.Sprint(offsets.From), fmt.Sprint(offsets.To)})
	}
	w.writeTable(0, []string{"partition", "from", "to"}, rows)
}
