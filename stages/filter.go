package stages

import "context"

// newFilterStage returns the stage that converts each record that isSelected rejects into a Gap.
func newFilterStage(isSelected func(*Record) bool) Stage {
	return NewRecordStage("filter", func(_ context.Context, record *Record) error {
		if !isSelected(record) {
			record.Kind = Gap
			record.ReleaseState()
		}
		return nil
	})
}
