package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/internal/service/server"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// A ConsumerConfig describes one member of a consumer group.
type ConsumerConfig struct {
	Model  ModelSource
	Shadow ShadowConfig
	Input  InputConfig
	// Subscription.Topics is copied from Input.
	Subscription kafka.Subscription
	Topics       kafka.Topics
	// ListenAddress, if set, serves /metrics, /healthz and /readyz.
	ListenAddress string
	StallTimeout  time.Duration
}

// RunConsumer labels the topics until ctx is done or a failure occurs. When ctx is done it drains, commits, leaves
// the group and returns no error.
func RunConsumer(ctx context.Context, config ConsumerConfig) (counts stages.Counts, err error) {
	runner := config.Input.Runner
	config.Subscription.Topics = config.Input.Topics
	// The probes respond from start-up until after the drain, so the background goroutines outlive ctx.
	backgroundContext, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var background errgroup.Group
	defer func() {
		stopBackground()
		err = errors.Join(err, background.Wait())
	}()
	metrics := monitor.NewMonitor(monitor.Options{
		StallTimeout: config.StallTimeout, ContactTimeout: 4 * kafka.WatchInterval, HasSeveralTopics: len(config.Input.Topics) > 1, Log: runner.Log,
	})
	metrics.InitConsumerMetrics(kafka.ReasonDeleted, kafka.ReasonTruncated, kafka.ReasonRecreated)
	defer context.AfterFunc(ctx, metrics.SetStoppingState)()
	if config.ListenAddress != "" {
		listener, err := server.OpenListener(ctx, config.ListenAddress)
		if err != nil {
			return counts, err
		}
		runner.Log.Info().Str("listen", listener.Addr().String()).Msg("serving /metrics, /healthz and /readyz")
		background.Go(func() error {
			return server.ServeRequests(backgroundContext, listener, metrics.NewRouter(), 10*time.Second, runner.Log)
		})
	}

	labelModel, err := config.Model.LoadModel(ctx)
	if err != nil {
		return counts, err
	}
	shadow, err := newShadowScorer(ctx, config.Shadow, metrics, runner)
	if err != nil {
		return counts, err
	}
	config.Topics = bindLabelNames(config.Topics, labelModel)
	client, decoding, err := config.Input.connectTopics(ctx, config.Topics)
	if err != nil {
		if ctx.Err() != nil {
			return counts, nil
		}
		return counts, err
	}
	defer client.Close()
	runner.Log.Info().Str("model", labelModel.Manifest.ID).Str("topic", strings.Join(config.Input.Topics, ",")).
		Str("group", config.Subscription.Group).Str("out_topic", config.Topics.DescribeDestinations()).
		Bool("exactly_once", config.Subscription.ExactlyOnce).Int("workers", runner.Limits.WorkerCount).Msg("starting")
	start := time.Now()
	member := &consumer{
		reloadableModel: reloadableModel{monitor: metrics, shadow: shadow, decoding: decoding, topics: config.Topics},
		client:          client, sink: client.NewSink(config.Topics), sinkTopics: config.Topics, policySink: runner.NewPolicySink(nil), runner: runner,
	}
	defer func() { member.sink.Close() }()
	member.checkTopics = func(ctx context.Context, topics kafka.Topics) error {
		if err := topics.ValidateNames(config.Input.Topics); err != nil || !topics.HasPlaceholder() {
			return err
		}
		return client.CheckTopicsExist(ctx, topics.ListDestinations())
	}
	member.setModel(labelModel)
	background.Go(func() error {
		member.runBackgroundTasks(backgroundContext, config.Model, runner)
		return nil
	})
	config.Subscription.DescribeOutput = func() string {
		return fmt.Sprintf("model %s to topic %s", member.getModel().Manifest.ID, config.Topics.DescribeDestinations())
	}
	err = member.consumeTopics(ctx, config.Subscription)
	LogCounts(runner.Log, member.policySink.Counts, time.Since(start), "stopped")
	return member.policySink.Counts, err
}

// bindLabelNames returns topics with the labels by which the model's results are routed.
func bindLabelNames(topics kafka.Topics, labelModel *model.Model) kafka.Topics {
	topics.LabelNames = labelModel.Scorer.Classes
	if len(topics.LabelNames) == 0 {
		topics.LabelNames = labelModel.Scorer.Entities
	}
	return topics
}

// LogCounts logs the totals of a finished run.
func LogCounts(log zerolog.Logger, counts stages.Counts, duration time.Duration, message string) {
	event := log.Info().Int64("labeled", counts.Labeled).Int64("rejected", counts.Rejected)
	if counts.Tombstones > 0 {
		event = event.Int64("tombstones", counts.Tombstones)
	}
	if counts.Filtered > 0 {
		event = event.Int64("filtered", counts.Filtered)
	}
	event.Str("took", duration.Round(time.Millisecond).String()).Msg(message)
}

// A consumer runs one pipeline for each group generation and model version.
type consumer struct {
	reloadableModel
	client     *kafka.Client
	sink       *kafka.Sink
	sinkTopics kafka.Topics
	policySink *stages.FaultPolicySink
	runner     stages.Runner
}

func (c *consumer) consumeTopics(ctx context.Context, subscription kafka.Subscription) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watchContext, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	watcher.Go(func() {
		c.client.WatchEndOffsets(watchContext, subscription.Topics[0], c.monitor.ListPartitions, c.monitor.SetEndOffset)
	})

	subscription.ReportFencing, subscription.ReportMembership = c.monitor.SetFencing, c.monitor.SetMembership
	subscription.ReportReset = func(reset kafka.OffsetReset) { c.monitor.ObserveOffsetReset(reset.Reason, reset.SkippedCount) }
	return c.client.ConsumeTopics(ctx, subscription, func(generation context.Context, assignment *kafka.Assignment) error {
		defer c.monitor.SetAssignment(nil)
		c.policySink.RestoreFaultStops(assignment.ListFaultStops())
		for generation.Err() == nil {
			err := c.runModelVersion(generation, assignment)
			if errors.Is(err, kafka.ErrRetryAborted) && ctx.Err() == nil {
				c.runner.Log.Warn().Err(err).Msg("a write remains unconfirmed; its records will be read again")
				return nil // rejoins the group
			}
			if !errors.Is(err, pipeline.ErrStopped) {
				return err
			}
		}
		return nil
	})
}

// runModelVersion runs a pipeline until ctx is done or the model is replaced, so that each partition's outputs
// change model at one offset.
func (c *consumer) runModelVersion(ctx context.Context, assignment *kafka.Assignment) error {
	version := c.acquireVersion()
	defer version.users.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(version.replaced, cancel)()

	if !slices.Equal(version.topics.ListDestinations(), c.sinkTopics.ListDestinations()) {
		c.sink.Close()
		c.sink, c.sinkTopics = c.client.NewSink(version.topics), version.topics
	}
	c.policySink.Sink = assignment.WrapSink(c.sink)
	c.monitor.SetAssignment(assignment.GetPositions())
	source := assignment.NewSource()
	defer source.Close()
	source.MaxRecordBytes = c.decoding.MaxRecordBytes
	runner := c.runner
	runner.Limits.DrainTimeout = assignment.GetDrainTimeout()
	runner.ObserveStage = c.monitor.ObserveStage
	runner.SetPaused = source.SetPaused
	runner.Ack = func(records []*stages.Record) {
		assignment.AckRecords(records)
		c.monitor.ObserveDelivery(records)
		if c.runner.Ack != nil {
			c.runner.Ack(records)
		}
	}
	return runner.RunPipeline(ctx, monitoredSource{source, c.monitor}, version.chain, c.policySink)
}

// A monitoredSource reports each read to the monitor.
type monitoredSource struct {
	stages.Source
	monitor *monitor.Monitor
}

func (s monitoredSource) Read(ctx context.Context) ([]*stages.Record, error) {
	records, err := s.Source.Read(ctx)
	s.monitor.ObserveRead(records)
	return records, err
}
