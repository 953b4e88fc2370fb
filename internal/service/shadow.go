package service

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/panics"
	"github.com/weakstream/weakstream/internal/base/terminal"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/stages"
)

const (
	// The queue absorbs bursts, and these limits bound its memory.
	maxShadowQueueLength, maxShadowQueueBytes = 4096, 8 << 20
	// shadowIdleFactor is the ratio of idle time to scoring time, which limits the shadow model to a tenth of one CPU.
	shadowIdleFactor = 9
)

// A ShadowConfig selects a second model, which scores a sample of the records for metrics only. The zero value disables it.
type ShadowConfig struct {
	LoadModel func(context.Context) (*model.Model, error)
	// SampleRate is the probability that a labeled record is sampled.
	SampleRate float64
}

// A shadowScorer compares a shadow model with the primary one. The pipeline's workers call sampleRecords, which never
// blocks. The goroutine of runScorer owns the model.
type shadowScorer struct {
	ShadowConfig
	monitor        *monitor.Monitor
	runner         stages.Runner
	queue          chan shadowInput
	queuedBytes    atomic.Int64
	reloadRequests chan struct{}

	model *model.Model
	chain []stages.Stage
}

// A shadowInput is a decoded record with the result of the primary model.
type shadowInput struct {
	json, primaryModelID string
	primary              labeling
}

// A labeling is the part of a result that is compared.
type labeling struct {
	labels []string
	// keys identify each label with its sentence or span, and are sorted. A span is identified by its text, since
	// two tasks may have different offset units.
	keys []string
}

func newLabeling(result *stages.Result) (l labeling) {
	for i, classification := range result.ListClassifications() {
		names := classification.ListLabels()
		l.labels = append(l.labels, names...)
		if len(names) == 0 {
			names = classification.ListParents()
		}
		for _, name := range names {
			l.keys = append(l.keys, name+"\x00"+strconv.Itoa(i))
		}
	}
	for _, span := range result.Spans {
		l.labels, l.keys = append(l.labels, span.Label), append(l.keys, span.Label+"\x01"+span.Text)
	}
	slices.Sort(l.keys)
	return l
}

// newShadowScorer loads the shadow model. It returns nil if config has none.
func newShadowScorer(ctx context.Context, config ShadowConfig, metrics *monitor.Monitor, runner stages.Runner) (*shadowScorer, error) {
	if config.LoadModel == nil {
		return nil, nil
	}
	scorer := &shadowScorer{
		ShadowConfig: config, monitor: metrics, runner: runner, queue: make(chan shadowInput, maxShadowQueueLength), reloadRequests: make(chan struct{}, 1),
	}
	return scorer, scorer.loadModel(ctx)
}

// loadModel retains the current model if the new one is invalid.
func (s *shadowScorer) loadModel(ctx context.Context) error {
	labelModel, err := s.LoadModel(ctx)
	if err != nil {
		return fmt.Errorf("shadow model: %w", err)
	}
	previous := s.model
	config := labelModel.GetUnredactedChainConfig()
	config.Decoding.MaxRecordBytes = math.MaxInt // the limit was applied to the encoded value
	s.model, s.chain = labelModel, stages.BuildChain(config)
	s.monitor.WatchShadowModel(labelModel.Manifest.ID)
	s.runner.Log.Info().Str("shadow_model", labelModel.Manifest.ID).Float64("sample_rate", s.SampleRate).Msg("loaded the shadow model")
	if previous == nil {
		return nil
	}
	return previous.Close()
}

func (s *shadowScorer) requestReload() {
	select {
	case s.reloadRequests <- struct{}{}:
	default: // a pending request reads the same file
	}
}

// sampleRecords enqueues a random sample of a scored batch, and drops the records that do not fit.
func (s *shadowScorer) sampleRecords(primaryModelID string, batch []*stages.Record) {
	droppedCount := 0
	for _, record := range batch {
		if record.State != nil && rand.Float64() < s.SampleRate && !s.enqueueRecord(primaryModelID, record) {
			droppedCount++
		}
	}
	if droppedCount > 0 {
		s.monitor.ObserveShadowDrops(droppedCount)
	}
}

func (s *shadowScorer) enqueueRecord(primaryModelID string, record *stages.Record) (isEnqueued bool) {
	if len(s.queue) == cap(s.queue) || s.queuedBytes.Load() >= maxShadowQueueBytes {
		return false
	}
	select {
	case s.queue <- shadowInput{record.Input.JSON, primaryModelID, newLabeling(&record.Result)}:
		s.queuedBytes.Add(int64(len(record.Input.JSON)))
		return true
	default:
		return false
	}
}

// runScorer scores the queued records and reloads the model until ctx is done. Errors are only logged.
func (s *shadowScorer) runScorer(ctx context.Context) {
	const minIdleTime = 10 * time.Millisecond // a shorter sleep would be dominated by the timer's latency
	log := s.runner.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	var idleTime time.Duration
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-s.reloadRequests:
			if err := s.loadModel(ctx); err != nil {
				s.runner.Log.Warn().Msgf("the old shadow model remains in use: %s", terminal.EscapeControlCharacters(s.runner.Hints.FormatError(err)))
			}
		case input := <-s.queue:
			s.queuedBytes.Add(-int64(len(input.json)))
			start := time.Now()
			err := s.compareModels(ctx, input)
			idleTime += shadowIdleFactor * time.Since(start)
			if err != nil && !errors.Is(err, stages.ErrFiltered) && ctx.Err() == nil {
				log.Warn().Msgf("the shadow model rejected a record: %s", terminal.EscapeControlCharacters(err.Error()))
			}
		}
		if idleTime >= minIdleTime {
			select {
			case <-ctx.Done():
			case <-time.After(idleTime):
			}
			idleTime = 0
		}
	}
}

func (s *shadowScorer) compareModels(ctx context.Context, input shadowInput) (err error) {
	sample := monitor.ShadowSample{PrimaryModelID: input.primaryModelID, Outcome: monitor.ShadowRejected, PrimaryLabels: input.primary.labels}
	defer func() {
		if panicValue := recover(); panicValue != nil {
			err = errors.New(panics.DescribePanic(panicValue))
		}
		s.monitor.ObserveShadowSample(sample)
	}()
	record := &stages.Record{Value: []byte(input.json)}
	if err := stages.ProcessRecord(ctx, s.chain, record); err != nil {
		return err
	}
	shadow := newLabeling(&record.Result)
	record.ReleaseState()
	sample.Outcome, sample.ShadowLabels = monitor.ShadowDisagreed, shadow.labels
	if slices.Equal(shadow.keys, input.primary.keys) {
		sample.Outcome = monitor.ShadowAgreed
	}
	return nil
}
