package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/stages"
)

// A ReplayConfig describes the labeling of a fixed range of topics, to topics or to a JSON Lines file.
type ReplayConfig struct {
	Input  InputConfig
	Topics kafka.Topics
	// All paths but ModelPath are optional. No output may replace the model file.
	ModelPath, OutputPath, RejectsPath, CheckpointPath string
	Stdout                                             io.Writer
}

// A ReplayReport describes a finished replay.
type ReplayReport struct {
	Model string `json:"model"`
	// Topic has the input topics, separated by commas. Ranges name their topics only if there are several.
	Topic  string        `json:"topic"`
	Shard  string        `json:"shard,omitempty"`
	Ranges []kafka.Range `json:"ranges"`
	stages.Counts
	// SkippedCount is the number of offsets in Ranges that InputConfig.OnLostOffset skipped.
	SkippedCount int64 `json:"skipped_offsets"`
}

// A PartialReplayError reports a replay that failed or was stopped after it had delivered records.
type PartialReplayError struct {
	Err             error
	RemainingRanges []kafka.Range
}

func (e *PartialReplayError) Error() string { return e.Err.Error() }
func (e *PartialReplayError) Unwrap() error { return e.Err }

// ReplayTopic labels the range, or the part of it that the checkpoint has not covered. It joins no group.
func ReplayTopic(ctx context.Context, labelModel *model.Model, config ReplayConfig) (ReplayReport, error) {
	config.Topics = bindLabelNames(config.Topics, labelModel)
	report := ReplayReport{Model: labelModel.Manifest.ID, Topic: strings.Join(config.Input.Topics, ","), Shard: config.Input.Shard.String()}
	job := []string{
		report.Model, report.Topic, string(config.Input.From), string(config.Input.To),
		config.Topics.DescribeDestinations(), config.Topics.DeadLetters, config.OutputPath, config.RejectsPath,
	}
	if report.Shard != "" {
		job = append(job, report.Shard)
	}
	progress, err := loadCheckpoint(config.CheckpointPath, job...)
	if err != nil {
		return ReplayReport{}, err
	}
	progress.setDefaultTopic(report.Topic)
	if progress.IsComplete {
		err = progress.checkOutputsExist(config.OutputPath, config.RejectsPath)
	} else {
		err = replayRemainingRanges(ctx, labelModel, config, progress)
	}
	switch {
	case err == nil || progress.IsComplete:
	case errors.Is(err, kafka.ErrRangeDeleted) && config.CheckpointPath != "":
		err = fmt.Errorf("%w; remove the checkpoint %s to replay the new topic", err, config.CheckpointPath)
	case !errors.Is(err, kafka.ErrRangeDeleted) && !slices.Equal(progress.RemainingRanges, progress.Ranges):
		err = &PartialReplayError{err, progress.RemainingRanges}
	}
	report.Counts, report.SkippedCount = progress.Counts, progress.SkippedCount
	for _, offsets := range progress.Ranges {
		offsets.Log = stages.LogVersion{}
		if offsets.Topic == report.Topic {
			offsets.Topic = ""
		}
		report.Ranges = append(report.Ranges, offsets)
	}
	return report, err
}

func replayRemainingRanges(ctx context.Context, labelModel *model.Model, config ReplayConfig, progress *checkpoint) error {
	outputs := files.NewOutputSet(config.Stdout, config.ModelPath, config.CheckpointPath)
	defer outputs.DiscardFiles()
	if config.CheckpointPath != "" {
		outputs.ResumeSizes = progress.FileSizes
	}
	fileSink, err := config.createFileSink(outputs, labelModel)
	if err != nil {
		return err
	}
	client, decoding, err := config.Input.connectTopics(ctx, config.Topics)
	if err != nil {
		return err
	}
	defer client.Close()
	if progress.Ranges == nil {
		if progress.Ranges, err = client.ResolveRanges(ctx, config.Input.Topics, config.Input.From, config.Input.To); err != nil {
			return err
		}
		progress.RemainingRanges = slices.Clone(progress.Ranges)
	}
	if err := progress.saveCheckpointAndOutputs(outputs); err != nil {
		return err
	}

	config.Input.Runner.FaultStops = slices.Clone(progress.FaultStops)
	input := config.Input.newRangeInput(client, decoding, progress.RemainingRanges)
	if config.OutputPath == "" { // a file retains the order in which the records were read
		input.Runner.SetPaused = input.Source.(*kafka.Source).SetPaused
	}
	advanceRanges := input.Runner.Ack
	input.Runner.Ack = func(records []*stages.Record) {
		advancedCount := 0
		for i, record := range records {
			progress.Counts.AddRecord(record)
			if record.Kind == stages.Reset {
				advanceRanges(records[advancedCount:i])
				advancedCount = i
				progress.SkippedCount += max(0, record.Origin.Offset+1-progress.RemainingRanges[record.Origin.RangeIndex].From)
			}
		}
		advanceRanges(records[advancedCount:])
		if time.Since(progress.lastSaveTime) > time.Second {
			if err := progress.saveCheckpointAndOutputs(outputs); err != nil {
				input.Runner.Log.Warn().Err(err).Msg("the checkpoint was not saved")
			}
		}
	}
	topicSink := client.NewSink(config.Topics)
	defer topicSink.Close()
	input.OutputFields = labelModel.Task.Output.Fields
	chainConfig := labelModel.GetOutputChainConfig()
	chainConfig.Router = config.Topics.NewRouter()
	_, err = input.ProcessRecords(ctx, chainConfig, stages.TeeSink{topicSink, fileSink})
	progress.updateFaultStops(err)
	if errors.Is(err, fileio.ErrWrite) { // a file may end in a partial record, so the previous checkpoint is retained
		return err
	}
	if err = errors.Join(err, progress.saveCheckpointAndOutputs(outputs)); err != nil {
		return err
	}
	if err := outputs.CommitFiles(); err != nil {
		return err
	}
	progress.IsComplete = true
	return progress.saveFile()
}

// createFileSink returns the sink of the output and rejects files. It requires no Close, as JSON Lines has no trailer.
func (c ReplayConfig) createFileSink(outputs *files.OutputSet, labelModel *model.Model) (stages.Sink, error) {
	results, err := outputs.CreateWriter(c.OutputPath)
	if err != nil {
		return nil, err
	}
	rejects, err := outputs.CreateWriter(c.RejectsPath)
	if err != nil || results == nil {
		return files.RejectSink{Output: rejects}, err
	}
	format, err := export.FindFormat(export.JSONLines, "")
	if err != nil {
		return nil, err
	}
	resultSink, err := format.NewSink(results, labelModel.GetOutputSchema())
	return stages.TeeSink{files.RejectSink{Output: rejects}, resultSink}, err
}
