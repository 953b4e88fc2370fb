// Package monitor provides a daemon's metrics, its liveness and readiness probes, and drift detection against the
// training baseline. It is the only package that imports Prometheus.
//
//	metrics := monitor.NewMonitor(monitor.Options{StallTimeout: monitor.DefaultStallTimeout})
//	config.ObserveResults = metrics.WatchModel(id, schema, baseline, rowCount)
//	router := metrics.NewRouter()
package monitor

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/stages"
)

// DefaultStallTimeout is the duration for which pending work may make no progress before /healthz fails.
const DefaultStallTimeout = 30 * time.Second

// Options configure the probes, the lag metric and the logger of drift warnings.
type Options struct {
	StallTimeout time.Duration
	// ContactTimeout is the maximum age of the last broker response before /readyz fails. It is 0 for a
	// daemon without a broker.
	ContactTimeout time.Duration
	// HasSeveralTopics adds the label "topic" to the lag.
	HasSeveralTopics bool
	Log              zerolog.Logger
}

// A Monitor is safe for concurrent use. Its methods block only on a briefly held mutex.
type Monitor struct {
	Options
	driftLog zerolog.Logger

	mutex    sync.Mutex
	counters map[series]float64
	detector *driftDetector
	shadow   *shadowTotals // nil without a shadow model
	// pendingBatches are the batches that are not yet acknowledged, by partition, oldest first. No list is empty.
	pendingBatches       map[stages.TopicPartition][]pendingBatch
	partitions           map[stages.TopicPartition]*partitionOffsets
	lastProgressTime     time.Time // the last delivery, or the end of the last idle period
	lastResponseTime     time.Time
	isFencing            bool
	isStopping           bool
	isConsumer, isMember bool
	// leaveTime is when the consumer left its group, or began its first join.
	leaveTime time.Time
}

type pendingBatch struct {
	readTime    time.Time
	recordCount int
}

type partitionOffsets struct{ next, end int64 }

// NewMonitor returns a monitor. Call WatchModel before observing records.
func NewMonitor(options Options) *Monitor {
	const driftLogPeriod = 10 * time.Minute
	driftLog := options.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: driftLogPeriod})
	counters := map[series]float64{}
	// A series whose first sample is 1 has no increase(), so the series that alerts use start at 0.
	for _, outcome := range []string{"labeled", "rejected", "tombstone", "filtered"} {
		counters[newSeries(recordsTotal, outcome)] = 0
	}
	counters[newSeries(reloadsTotal, "failed")] = 0
	return &Monitor{Options: options, counters: counters, driftLog: driftLog, pendingBatches: map[stages.TopicPartition][]pendingBatch{}}
}

func (m *Monitor) runLocked(action func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	action()
}

// InitConsumerMetrics adds the metrics of a group member, and makes /readyz require membership.
func (m *Monitor) InitConsumerMetrics(resetReasons ...string) {
	m.runLocked(func() {
		m.isConsumer = true
		m.counters[series{metric: skippedTotal}] = 0
		for _, reason := range resetReasons {
			m.counters[newSeries(resetsTotal, reason)] = 0
		}
	})
}

// SetMembership sets whether the consumer is in a generation of its group.
func (m *Monitor) SetMembership(isMember bool) {
	m.runLocked(func() {
		if m.isMember || m.leaveTime.IsZero() {
			m.leaveTime = time.Now()
		}
		m.isMember = isMember
	})
}

// ObserveOffsetReset counts a partition's reset after a lost offset.
func (m *Monitor) ObserveOffsetReset(reason string, skippedCount int64) {
	m.runLocked(func() {
		m.counters[newSeries(resetsTotal, reason)]++
		m.counters[series{metric: skippedTotal}] += float64(skippedCount)
	})
}

// SetFencing sets whether previous producers are being fenced. Fencing is pending work, because it blocks all reads.
func (m *Monitor) SetFencing(isFencing bool) {
	m.runLocked(func() {
		m.resetStallTimerIfIdle()
		m.isFencing = isFencing
	})
}

// SetAssignment sets the assigned partitions and their start offsets, and discards the batches in flight.
func (m *Monitor) SetAssignment(positions map[stages.TopicPartition]int64) {
	m.runLocked(func() {
		m.partitions = map[stages.TopicPartition]*partitionOffsets{}
		clear(m.pendingBatches)
		m.lastProgressTime = time.Now()
		for partition, offset := range positions {
			m.partitions[partition] = &partitionOffsets{next: offset, end: offset}
		}
	})
}

// ListPartitions returns the assigned partitions.
func (m *Monitor) ListPartitions() (partitions []stages.TopicPartition) {
	m.runLocked(func() { partitions = slices.Collect(maps.Keys(m.partitions)) })
	return partitions
}

// SetEndOffset records the end offset that a broker reported for a partition.
func (m *Monitor) SetEndOffset(partition stages.TopicPartition, end int64) {
	m.runLocked(func() {
		m.lastResponseTime = time.Now()
		if offsets := m.partitions[partition]; offsets != nil {
			m.resetStallTimerIfIdle()
			offsets.end = end
		}
	})
}

// ObserveRead counts records that have entered the pipeline.
func (m *Monitor) ObserveRead(records []*stages.Record) {
	for run := range splitByPartition(records) {
		m.runLocked(func() {
			m.resetStallTimerIfIdle()
			partition := run[0].Origin.GetTopicPartition()
			m.pendingBatches[partition] = append(m.pendingBatches[partition], pendingBatch{time.Now(), len(run)})
		})
	}
}

// splitByPartition yields the maximal subslices of records that have one partition.
func splitByPartition(records []*stages.Record) iter.Seq[[]*stages.Record] {
	return func(yield func([]*stages.Record) bool) {
		start := 0
		for i, record := range records {
			if i+1 == len(records) || records[i+1].Origin.GetTopicPartition() != record.Origin.GetTopicPartition() {
				if !yield(records[start : i+1]) {
					return
				}
				start = i + 1
			}
		}
	}
}

// resetStallTimerIfIdle excludes idle time from the stall duration. Call it before adding pending work.
func (m *Monitor) resetStallTimerIfIdle() {
	if !m.hasPendingWork() {
		m.lastProgressTime = time.Now()
	}
}

func (m *Monitor) hasPendingWork() bool {
	if len(m.pendingBatches) > 0 || m.isFencing {
		return true
	}
	for _, offsets := range m.partitions {
		if offsets.end > offsets.next {
			return true
		}
	}
	return false
}

// ObserveDelivery counts records that have been written, in the order read from each partition.
func (m *Monitor) ObserveDelivery(records []*stages.Record) {
	var counts stages.Counts
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, record := range records {
		counts.AddRecord(record)
		if record.Fault != nil {
			m.counters[series{faultsTotal, [2]string{record.Fault.Reason, record.Fault.Stage}}]++
		}
	}
	m.counters[newSeries(recordsTotal, "labeled")] += float64(counts.Labeled)
	m.counters[newSeries(recordsTotal, "rejected")] += float64(counts.Rejected)
	m.counters[newSeries(recordsTotal, "tombstone")] += float64(counts.Tombstones)
	m.counters[newSeries(recordsTotal, "filtered")] += float64(counts.Filtered)
	for run := range splitByPartition(records) {
		origin := run[len(run)-1].Origin
		if offsets := m.partitions[origin.GetTopicPartition()]; offsets != nil {
			offsets.next = origin.Offset + 1
		}
		m.removePendingRecords(origin.GetTopicPartition(), len(run))
	}
	m.lastProgressTime = time.Now()
}

func (m *Monitor) removePendingRecords(partition stages.TopicPartition, recordCount int) {
	batches := m.pendingBatches[partition]
	for len(batches) > 0 && batches[0].recordCount <= recordCount {
		recordCount -= batches[0].recordCount
		batches = batches[1:]
	}
	if len(batches) == 0 {
		delete(m.pendingBatches, partition)
		return
	}
	batches[0].recordCount -= recordCount
	m.pendingBatches[partition] = batches
}

// ObserveStage records a batch's queue time and processing time in a stage.
func (m *Monitor) ObserveStage(stage string, waitTime, workTime time.Duration) {
	m.runLocked(func() {
		m.counters[newSeries(waitSeconds, stage)] += waitTime.Seconds()
		m.counters[newSeries(workSeconds, stage)] += workTime.Seconds()
	})
}

// ObserveReload counts an attempt to load a new model.
func (m *Monitor) ObserveReload(isSuccess bool) {
	result := "failed"
	if isSuccess {
		result = "ok"
	}
	m.runLocked(func() { m.counters[newSeries(reloadsTotal, result)]++ })
}

// ObserveResponse counts an HTTP response.
func (m *Monitor) ObserveResponse(status int) {
	m.runLocked(func() { m.counters[newSeries(requestsTotal, fmt.Sprint(status))]++ })
}

// SetStoppingState makes /readyz fail from now on.
func (m *Monitor) SetStoppingState() { m.runLocked(func() { m.isStopping = true }) }
