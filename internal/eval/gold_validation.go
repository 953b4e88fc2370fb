package eval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/stages"
)

// ProcessInput is Input.ProcessRecords for records with gold labels. The sink receives a record with invalid gold
// as a fault. A gold error usually repeats throughout a file, so each distinct message is logged once, at the end.
func (g *GoldReader) ProcessInput(ctx context.Context, input *stages.Input, config stages.ChainConfig, sink stages.Sink) (stages.Counts, error) {
	if err := g.rejectLFsThatReadGold(input.Runner.Log); err != nil {
		input.Close()
		return stages.Counts{}, err
	}
	validator := &goldValidator{reader: g, sink: sink, ignoredSpans: IgnoredSpanCounts{}}
	counts, err := input.ProcessRecords(ctx, config, validator)
	validator.logWarnings(input.Runner.Log)
	counts.Labeled -= validator.rejectedCount
	counts.Rejected += validator.rejectedCount
	return counts, err
}

// A goldValidator wraps a sink, and collects the gold errors of the records that it forwards.
type goldValidator struct {
	reader *GoldReader
	sink   stages.Sink

	rejectedCount int64
	faultGroups   []faultGroup
	ignoredSpans  IgnoredSpanCounts
}

// A faultGroup is the records that have the same error message.
type faultGroup struct {
	message     string
	firstOrigin stages.Origin
	recordCount int64
}

func (v *goldValidator) Write(ctx context.Context, records []*stages.Record) (int, error) {
	records = slices.Clone(records)
	for i, record := range records {
		if record.State == nil {
			continue
		}
		if gold, err := v.reader.ReadGold(record); err != nil {
			records[i] = v.rejectRecord(record, err.Error())
		} else {
			v.ignoredSpans.AddGold(gold)
		}
	}
	return v.sink.Write(ctx, records)
}

// rejectRecord returns a copy of record with a fault. FaultPolicySink would log a fault that is set on the original.
func (v *goldValidator) rejectRecord(record *stages.Record, message string) *stages.Record {
	const maxGroupCount = 10 // messages that contain a position differ from record to record
	v.rejectedCount++
	if index := slices.IndexFunc(v.faultGroups, func(group faultGroup) bool { return group.message == message }); index >= 0 {
		v.faultGroups[index].recordCount++
	} else if len(v.faultGroups) < maxGroupCount {
		v.faultGroups = append(v.faultGroups, faultGroup{message: message, firstOrigin: record.Origin, recordCount: 1})
	}
	fault := &stages.Fault{Stage: "gold", Reason: stages.ReasonBadField, Message: message}
	return &stages.Record{Value: record.Value, IsPlainText: record.IsPlainText, Origin: record.Origin, Fault: fault}
}

func (v *goldValidator) logWarnings(log zerolog.Logger) {
	newWarning := func(recordCount int64) *zerolog.Event {
		return log.Warn().Str("reason", stages.ReasonBadField).Str("stage", "gold").Int64("records", recordCount)
	}
	ungroupedCount := v.rejectedCount
	for _, group := range v.faultGroups {
		ungroupedCount -= group.recordCount
		if group.recordCount == 1 {
			newWarning(1).Msgf("%s: %s", group.firstOrigin, group.message)
		} else {
			newWarning(group.recordCount).Msgf("%s, and %d more: %s", group.firstOrigin, group.recordCount-1, group.message)
		}
	}
	if ungroupedCount > 0 {
		newWarning(ungroupedCount).Msgf("the gold of %d more records has other errors; fix the errors above to list them", ungroupedCount)
	}
	if len(v.ignoredSpans) > 0 {
		log.Warn().Msgf("ignored gold spans whose types are not in entities: %s; to include a type, use the same name in the task and the gold", v.ignoredSpans)
	}
}

// rejectLFsThatReadGold returns an error for an LF that reads a gold field, and warns of one that reads an object containing one.
func (g *GoldReader) rejectLFsThatReadGold(log zerolog.Logger) error {
	for i, spec := range g.task.LFs {
		for _, field := range g.task.LFSet.ListFieldsOfLF(spec.Name) {
			for _, goldField := range g.ListFields() {
				if strings.HasPrefix(field+".", goldField+".") {
					return g.task.NewKeyError(fmt.Sprint("lfs.", i), "LF %q reads the gold field %q, which would invalidate every score; remove the LF, or use gold from another field", spec.Name, goldField)
				}
				if strings.HasPrefix(goldField, field+".") {
					log.Warn().Msgf("LF %q reads the object %q, which contains the gold field %q; the scores are valid only if it does not use that field", spec.Name, field, goldField)
				}
			}
		}
	}
	return nil
}
