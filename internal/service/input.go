// Package service connects a model to its inputs and outputs: it labels files, replays a topic range, runs
// the consumer and the HTTP server, and reloads their model.
//
// Every path builds its chain from the model's configuration, so a record has the same result in all of them.
//
//	input, err := service.OpenInput(ctx, labelModel.Task, service.InputConfig{Paths: paths})
//	counts, err := service.LabelInput(ctx, labelModel, input, service.FileOutput{Format: format, Results: os.Stdout})
package service

import (
	"context"
	"io"

	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
)

// An InputConfig selects records: the files at Paths, or without paths topics.
type InputConfig struct {
	// Format is a file format or a codec. If empty, a file's extension selects the format, and a topic contains JSON.
	Format         string
	MaxRecordBytes int
	Runner         stages.Runner
	// Progress, if set, shows a bar with ProgressTitle while a finite input is read.
	Progress      *progress.Display
	ProgressTitle string

	Paths []string
	Stdin io.Reader
	// ExtraFields are read from files in addition to the task's fields.
	ExtraFields []string

	Connection kafka.Connection
	Topics     []string
	Codec      codec.Config
	// From and To bound a finite read of the topics, and Shard selects a part of it.
	From, To kafka.Position
	Shard    kafka.Shard
	// OnLostOffset is where a finite read resumes if its next offset is lost. If it is empty, the read fails.
	OnLostOffset kafka.Position
}

// OpenInput opens the files, or the topic range, as the records of a task.
func OpenInput(ctx context.Context, t *task.Compiled, config InputConfig) (*stages.Input, error) {
	if len(config.Topics) == 0 || len(config.Paths) > 0 {
		return openFileInput(t, config)
	}
	client, decoding, err := config.connectTopics(ctx, kafka.Topics{})
	if err != nil {
		return nil, err
	}
	ranges, err := client.ResolveRanges(ctx, config.Topics, config.From, config.To)
	if err != nil {
		client.Close()
		return nil, err
	}
	input := config.newRangeInput(client, decoding, ranges)
	closeSource := input.CloseSource
	input.CloseSource = func() {
		closeSource()
		client.Close()
	}
	return input, nil
}

func openFileInput(t *task.Compiled, config InputConfig) (*stages.Input, error) {
	source, err := files.OpenSource(config.Paths, files.Options{
		Format: config.Format, MaxRecordBytes: config.MaxRecordBytes, Stdin: config.Stdin, Progress: config.Progress, ProgressTitle: config.ProgressTitle,
		FieldPaths: t.GetFieldPaths(), ClassNames: t.Classes, EntityNames: t.Entities, Fields: append(t.ListInputFields(), config.ExtraFields...),
	})
	if err != nil {
		return nil, err
	}
	config.Runner.Ack = source.AckRecords
	return &stages.Input{
		Source: source, Decoding: stages.Decoding{MaxRecordBytes: config.MaxRecordBytes}, Runner: config.Runner, CloseSource: func() { _ = source.Close() },
	}, nil
}

// connectTopics checks the codec, the brokers and all topics. The caller closes the client.
func (c InputConfig) connectTopics(ctx context.Context, outputTopics kafka.Topics) (*kafka.Client, stages.Decoding, error) {
	if err := outputTopics.ValidateNames(c.Topics); err != nil {
		return nil, stages.Decoding{}, err
	}
	valueCodec, err := codec.FindCodec(c.Format)
	if err != nil {
		return nil, stages.Decoding{}, err
	}
	c.Codec.Log = c.Runner.Log
	decoder, err := valueCodec.NewDecoder(ctx, c.Codec)
	if err != nil {
		return nil, stages.Decoding{}, err
	}
	client, err := kafka.ConnectCluster(ctx, c.Connection, c.Runner.Log, append(outputTopics.ListTopics(), c.Topics...)...)
	return client, stages.Decoding{Decoder: decoder, MaxRecordBytes: c.MaxRecordBytes}, err
}

// newRangeInput reads ranges. It advances each range's From as its records are acknowledged.
func (c InputConfig) newRangeInput(client *kafka.Client, decoding stages.Decoding, ranges []kafka.Range) *stages.Input {
	offsetCount := int64(0)
	for _, offsets := range ranges {
		offsetCount += offsets.To - offsets.From
	}
	source := client.NewSource(ranges)
	source.OnLostOffset, source.MaxRecordBytes, source.Shard = c.OnLostOffset, c.MaxRecordBytes, c.Shard
	bar := c.Progress.StartCountBar(c.ProgressTitle, offsetCount, "records")
	c.Runner.Ack = func(records []*stages.Record) {
		acknowledgedCount := int64(0)
		for _, record := range records {
			offsets := &ranges[record.Origin.RangeIndex]
			acknowledgedCount += record.Origin.Offset + 1 - offsets.From
			offsets.From, offsets.Log = record.Origin.Offset+1, record.Origin.Log
		}
		bar.AddProgress(int(acknowledgedCount))
	}
	return &stages.Input{Source: source, Decoding: decoding, Runner: c.Runner, CloseSource: func() {
		bar.FinishBar()
		_ = source.Close()
	}}
}
