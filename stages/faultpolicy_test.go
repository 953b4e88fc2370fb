package stages_test

import (
	"context"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// newRecords returns one record per character: m is a message, t a tombstone, g a gap and f a faulty message.
func newRecords(pattern string) (records []*stages.Record) {
	for i, character := range pattern {
		record := &stages.Record{
			Origin: stages.Origin{Name: "in.jsonl", Offset: int64(i + 1)},
			Kind:   map[rune]stages.Kind{'t': stages.Tombstone, 'g': stages.Gap}[character],
		}
		if character == 'f' {
			record.Fault = stages.NewFault(stages.ReasonUndecodable, "invalid").SetHint(hint.InputFormat)
		}
		records = append(records, record)
	}
	return records
}

func TestFaultPolicySink_CountsRecordsAndLogsRepeatedFaultsOnce(t *testing.T) {
	var logOutput strings.Builder
	runner := stages.Runner{Log: zerolog.New(&logOutput), Hints: hint.Table{hint.InputFormat: "select a format"}}
	sink := runner.NewPolicySink(&stages.MemorySink{})
	_, err := sink.Write(t.Context(), newRecords("mfftfgmf"))
	testutil.RequireNoError(t, err)
	sink.FlushLog()
	testutil.AssertEqual(t, "counts", sink.Counts, stages.Counts{Labeled: 2, Rejected: 4, Tombstones: 1})
	testutil.AssertEqual(t, "log line count", strings.Count(logOutput.String(), "\n"), 3)
	testutil.AssertContains(t, logOutput.String(), "line 2: invalid; select a format", "line 5: the same fault, in 2 more records", "line 8: invalid")
}

func TestFaultPolicySink_StopsBeforeFirstFault(t *testing.T) {
	destination := &stages.MemorySink{}
	records := newRecords("mtfm")
	writtenCount, err := stages.Runner{StopAtFault: true}.NewPolicySink(destination).Write(t.Context(), records)
	testutil.AssertErrorContains(t, err, "stopped at in.jsonl, line 3")
	testutil.AssertEqual(t, "hint", hint.FindCode(err), hint.FaultPolicy)
	testutil.AssertEqual(t, "written count", writtenCount, 2)
	testutil.AssertEqual(t, "written records", destination.Records, records[:2])
}

func TestFaultPolicySink_StopsAfterMaxConsecutiveFaults(t *testing.T) {
	// A message resets the count, and a tombstone does not.
	faults := strings.Repeat("f", stages.MaxConsecutiveFaults-1)
	records := newRecords(faults + "m" + faults + "tf")
	writtenCount, err := stages.Runner{}.NewPolicySink(&stages.MemorySink{}).Write(t.Context(), records)
	testutil.AssertErrorContains(t, err, "1000 consecutive faults")
	testutil.AssertEqual(t, "written count", writtenCount, len(records)-1)
}

func TestTeeSink_ForwardsOnlyAcceptedRecords(t *testing.T) {
	secondSink := &stages.MemorySink{}
	records := newRecords("mfm")
	_, err := stages.TeeSink{stages.Runner{StopAtFault: true}.NewPolicySink(&stages.MemorySink{}), secondSink}.Write(t.Context(), records)
	testutil.AssertErrorContains(t, err, "line 2")
	testutil.AssertEqual(t, "records", secondSink.Records, records[:1])
}

type singleRecordSink struct{}

func (singleRecordSink) Write(_ context.Context, records []*stages.Record) (int, error) {
	return min(1, len(records)), nil
}

func TestFaultPolicySink_CountsEachFaultOnceAcrossPartialWrites(t *testing.T) {
	records := newRecords("m" + strings.Repeat("f", stages.MaxConsecutiveFaults))
	sink := stages.Runner{}.NewPolicySink(singleRecordSink{})
	var err error
	for writtenCount := 0; err == nil && len(records) > 0; records = records[writtenCount:] {
		writtenCount, err = sink.Write(t.Context(), records)
	}
	testutil.AssertErrorContains(t, err, "1000 consecutive faults")
	testutil.AssertEqual(t, "counts", sink.Counts, stages.Counts{Labeled: 1, Rejected: stages.MaxConsecutiveFaults - 1})
}
