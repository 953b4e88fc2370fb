// Package demo fits the example task and streams its records through an embedded Kafka broker.
package demo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/examples"
	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/connector/kafka/embedded"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/train"
	"github.com/weakstream/weakstream/stages"
)

// The topics of the embedded broker.
const (
	InputTopic     = "tickets"
	OutputTopic    = "labels"
	PartitionCount = 3
)

// FitModel fits a flow and an HMM on the example tickets. It disables the vector cache of resources.
func FitModel(ctx context.Context, resources *model.Resources, runner stages.Runner) (*train.Result, error) {
	directory, err := os.MkdirTemp("", "weakstream-demo")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	if err := os.CopyFS(directory, examples.GetSupportFiles()); err != nil {
		return nil, err
	}
	t, err := resources.LoadTask(directory)
	if err != nil {
		return nil, err
	}
	t.Model.Classes, t.Model.Spans = "weanf-s", "hmm"
	resources.NoVectorCache = true
	input, err := service.OpenInput(ctx, t, service.InputConfig{
		Paths: []string{filepath.Join(directory, "tickets.jsonl")}, Runner: runner, Progress: resources.Downloader.Progress, ProgressTitle: "voting",
	})
	if err != nil {
		return nil, err
	}
	return train.FitModel(ctx, resources, train.Job{Task: t, Input: input, Seed: train.DefaultSeed})
}

// StreamRecords produces values to InputTopic, runs a consumer until it has labeled them all, and returns
// the messages of OutputTopic with the consumer's running time.
func StreamRecords(
	ctx context.Context, labelModel *model.Model, values [][]byte, runner stages.Runner, display *progress.Display,
) (outputs []*stages.Record, duration time.Duration, err error) {
	cluster, err := embedded.StartCluster(PartitionCount, []string{InputTopic, OutputTopic})
	if err != nil {
		return nil, 0, err
	}
	defer cluster.Close()
	connection := kafka.Connection{Brokers: cluster.ListenAddrs()}
	runner.Log = runner.Log.Level(max(runner.Log.GetLevel(), zerolog.WarnLevel))
	client, err := kafka.ConnectCluster(ctx, connection, runner.Log, InputTopic, OutputTopic)
	if err != nil {
		return nil, 0, err
	}
	defer client.Close()
	var records []*stages.Record
	for i, value := range values {
		records = append(records, &stages.Record{Output: value, Origin: stages.Origin{Partition: i}})
	}
	sink := client.NewSink(kafka.Topics{Labels: InputTopic})
	defer sink.Close()
	if err := sink.WriteAll(ctx, records); err != nil {
		return nil, 0, err
	}

	bar := display.StartCountBar("streaming", int64(len(values)), "tickets")
	defer bar.FinishBar()
	consumerContext, stopConsumer := context.WithCancel(ctx)
	defer stopConsumer()
	start := time.Now()
	remainingCount := len(values)
	runner.StopAtFault = true
	runner.Ack = func(delivered []*stages.Record) {
		bar.AddProgress(len(delivered))
		remainingCount -= len(delivered)
		if remainingCount == 0 {
			duration = time.Since(start)
			stopConsumer()
		}
	}
	_, err = service.RunConsumer(consumerContext, service.ConsumerConfig{
		Model:        service.NewFixedModelSource(labelModel),
		Input:        service.InputConfig{Connection: connection, Topics: []string{InputTopic}, Runner: runner},
		Subscription: kafka.Subscription{Group: "demo"}, Topics: kafka.Topics{Labels: OutputTopic},
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, 0, err
	}
	outputs, err = readTopic(ctx, client, OutputTopic)
	return outputs, duration, err
}

func readTopic(ctx context.Context, client *kafka.Client, topic string) (records []*stages.Record, err error) {
	ranges, err := client.ResolveRanges(ctx, []string{topic}, kafka.Earliest, kafka.Latest)
	if err != nil {
		return nil, err
	}
	source := client.NewSource(ranges)
	defer source.Close()
	for {
		batch, err := source.Read(ctx)
		records = append(records, batch...)
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
