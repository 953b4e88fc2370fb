package stages

import (
	"context"
	"errors"

	"github.com/weakstream/weakstream/internal/base/panics"
	"github.com/weakstream/weakstream/pipeline"
)

// A Stage is a step of the pipeline that labels records.
type Stage = pipeline.Stage[*Record]

// NewRecordStage returns a stage that calls processRecord for each message without a fault. A *Fault or
// a panic becomes the record's Fault; any other error ends the run.
func NewRecordStage(name string, processRecord func(context.Context, *Record) error) Stage {
	processWithRecovery := func(ctx context.Context, record *Record) (err error) {
		defer func() {
			if panicValue := recover(); panicValue != nil {
				err = NewFault(ReasonInternal, "the stage %s; please report it", panics.DescribePanic(panicValue))
			}
		}()
		return processRecord(ctx, record)
	}
	return Stage{Name: name, ProcessBatch: func(ctx context.Context, batch []*Record) error {
		for _, record := range batch {
			if !record.isValidMessage() {
				continue
			}
			if err := processWithRecovery(ctx, record); err != nil {
				fault, ok := errors.AsType[*Fault](err)
				if !ok {
					return err
				}
				record.State = nil
				record.Fault = new(*fault)
				record.Fault.Stage = name
			}
		}
		return nil
	}}
}

// ApplyChain runs the stages on the calling goroutine, for records that require no queue.
func ApplyChain(ctx context.Context, chain []Stage, records ...*Record) error {
	for _, stage := range chain {
		if err := stage.ProcessBatch(ctx, records); err != nil {
			return err
		}
	}
	return nil
}
