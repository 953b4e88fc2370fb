package stages

import (
	"context"
	"slices"
	"sync"
)

// newEncodeStage returns the stage that sets each record's Output and releases its State.
func newEncodeStage(serializer Serializer) Stage {
	// Consecutive outputs are serialized into one block, which avoids an allocation and a copy for each.
	// The pool contains the unused remainders of blocks.
	const blockBytes, minRemainingBytes = 32 << 10, 1 << 10
	remainderPool := sync.Pool{New: func() any { return new([]byte) }}
	return NewRecordStage("encode", func(_ context.Context, record *Record) error {
		remainder := remainderPool.Get().(*[]byte)
		defer remainderPool.Put(remainder)
		if cap(*remainder) < minRemainingBytes {
			*remainder = make([]byte, 0, blockBytes)
		}
		output, err := serializer.AppendOutput(*remainder, record)
		if err != nil {
			return err
		}
		record.Output, *remainder = slices.Clip(output), output[len(output):]
		record.ReleaseState()
		return nil
	})
}
