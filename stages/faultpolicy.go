package stages

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// MaxConsecutiveFaults is the default count that stops a run, since it indicates an incorrect format or field instead of invalid data.
const MaxConsecutiveFaults = 1000

// A FaultLimitError reports that Record reached the limit on consecutive faults. All earlier records are delivered.
type FaultLimitError struct {
	Record *Record
	// FaultCount includes Record.
	FaultCount int
}

func (e *FaultLimitError) Error() string {
	return fmt.Sprintf("stopped after %d consecutive faults, which indicates an incorrect format or field; the last is at %s: %v", e.FaultCount, e.Record.Origin, e.Record.Fault)
}

func (e *FaultLimitError) Unwrap() error { return e.Record.Fault }

// GetHint implements hint.Carrier.
func (*FaultLimitError) GetHint() hint.Code { return hint.FaultLimit }

// GetStop returns the state to store with the input's position.
func (e *FaultLimitError) GetStop() FaultStop {
	return FaultStop{e.Record.Origin.Name, e.Record.Origin.Partition, e.Record.Origin.Offset, e.FaultCount - 1}
}

// A FaultStop is the position of a record that reached the limit, and the count of consecutive faults before it.
type FaultStop struct {
	Topic      string `json:"topic"`
	Partition  int    `json:"partition"`
	Offset     int64  `json:"offset"`
	FaultCount int    `json:"faults"`
}

// GetTopicPartition returns the partition of the record.
func (s FaultStop) GetTopicPartition() TopicPartition { return TopicPartition{s.Topic, s.Partition} }

// Counts are the records that a run has delivered, by outcome.
type Counts struct {
	Labeled    int64 `json:"labeled"` // with any status
	Rejected   int64 `json:"rejected"`
	Tombstones int64 `json:"tombstones"`
	Filtered   int64 `json:"filtered"` // by input.where
}

// AddRecord counts one record.
func (c *Counts) AddRecord(record *Record) {
	switch {
	case record.Fault != nil:
		c.Rejected++
	case record.Kind == Tombstone:
		c.Tombstones++
	case record.Kind == Message:
		c.Labeled++
	case record.Kind == Filtered:
		c.Filtered++
	}
}

// A FaultPolicySink wraps a sink and determines whether a record's fault ends the run. The sink also receives
// the faulty records, and may store or skip them. Call FlushLog after the run.
type FaultPolicySink struct {
	Sink Sink
	// StopAtFault ends the run immediately before the first faulty record.
	StopAtFault bool
	// MaxConsecutiveFaults, unless 0, overrides the default.
	MaxConsecutiveFaults int
	Log                  zerolog.Logger
	Hints                hint.Table
	Counts               Counts

	consecutiveFaultCount int
	faultStops            []FaultStop
	// Consecutive equal faults are logged as the first one and a count.
	lastFault   *Fault
	lastOrigin  Origin
	repeatCount int
}

// RestoreFaultStops continues the fault counts of earlier runs, so that a restart does not pass the limit.
func (s *FaultPolicySink) RestoreFaultStops(stops []FaultStop) {
	s.faultStops = stops
	for _, stop := range stops {
		s.consecutiveFaultCount = max(s.consecutiveFaultCount, stop.FaultCount)
	}
}

// incrementFaultCount returns the count after a faulty record. A record that stopped an earlier run continues
// that run's count, even if valid records of other partitions precede it.
func (s *FaultPolicySink) incrementFaultCount(faultCount int, record *Record) int {
	for _, stop := range s.faultStops {
		if stop.GetTopicPartition() == record.Origin.GetTopicPartition() && stop.Offset == record.Origin.Offset {
			faultCount = max(faultCount, stop.FaultCount)
		}
	}
	return faultCount + 1
}

// Write implements pipeline.Sink.
func (s *FaultPolicySink) Write(ctx context.Context, records []*Record) (int, error) {
	var stopErr error
	consecutiveFaultCount := s.consecutiveFaultCount // stored only for written records, since the others are passed again
	for i, record := range records {
		if record.Fault == nil {
			if record.Kind == Message {
				consecutiveFaultCount = 0
			}
			continue
		}
		record.Fault = record.Fault.appendHint(s.Hints)
		consecutiveFaultCount = s.incrementFaultCount(consecutiveFaultCount, record)
		if s.StopAtFault {
			stopErr = hint.Errorf(hint.FaultPolicy, "stopped at %s: %w", record.Origin, record.Fault)
		} else if consecutiveFaultCount >= cmp.Or(s.MaxConsecutiveFaults, MaxConsecutiveFaults) {
			stopErr = &FaultLimitError{record, consecutiveFaultCount}
		}
		if stopErr != nil {
			records = records[:i]
			break
		}
	}
	writtenCount, err := s.Sink.Write(ctx, records)
	for _, record := range records[:writtenCount] {
		s.countAndLogRecord(record)
	}
	if err == nil && writtenCount == len(records) {
		err = stopErr
	}
	return writtenCount, err
}

func (s *FaultPolicySink) countAndLogRecord(record *Record) {
	s.Counts.AddRecord(record)
	if record.Fault != nil {
		s.consecutiveFaultCount = s.incrementFaultCount(s.consecutiveFaultCount, record)
	} else if record.Kind == Message {
		s.consecutiveFaultCount = 0
	}
	switch {
	case record.Fault == nil:
		if record.Kind == Message && s.lastFault != nil {
			s.FlushLog()
		}
	case s.lastFault != nil && *s.lastFault == *record.Fault:
		s.lastOrigin = record.Origin
		s.repeatCount++
	default:
		s.FlushLog()
		s.lastFault, s.lastOrigin = record.Fault, record.Origin
		s.newLogEvent().Msgf("%s: %s", record.Origin, record.Fault)
	}
}

func (s *FaultPolicySink) newLogEvent() *zerolog.Event {
	return s.Log.Warn().Str("reason", s.lastFault.Reason).Str("stage", s.lastFault.Stage)
}

// FlushLog logs the count of repeated faults that has not been logged yet.
func (s *FaultPolicySink) FlushLog() {
	if s.repeatCount > 0 {
		s.newLogEvent().Msgf("%s: the same fault, in %d more records up to this one", s.lastOrigin, s.repeatCount)
	}
	s.lastFault = nil
	s.repeatCount = 0
}
