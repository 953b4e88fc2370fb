package stages

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/base/terminal"
)

// A missingFieldTracker finds the paths of output.fields that no record has, which are null in every result.
type missingFieldTracker struct {
	mu           sync.Mutex
	missingPaths []jsonpath.Path // replaced instead of modified, so that a batch is searched without the lock
	// knownPaths has the fields of the first records, from which a correction is suggested.
	knownPaths   map[string]bool
	sampledCount int
}

func newMissingFieldTracker(paths []string) *missingFieldTracker {
	return &missingFieldTracker{missingPaths: compilePaths(paths), knownPaths: map[string]bool{}}
}

// wrapDecodeStage returns a stage that also observes the records that decode has decoded.
func (t *missingFieldTracker) wrapDecodeStage(decode Stage) Stage {
	return Stage{Name: decode.Name, ProcessBatch: func(ctx context.Context, batch []*Record) error {
		err := decode.ProcessBatch(ctx, batch)
		t.observeBatch(batch)
		return err
	}}
}

func (t *missingFieldTracker) observeBatch(batch []*Record) {
	const maxSampledCount = 100
	t.mu.Lock()
	paths := t.missingPaths
	t.mu.Unlock()
	if len(paths) == 0 {
		return
	}
	records := ListValidRecords(batch)
	foundPaths := slices.DeleteFunc(slices.Clone(paths), func(path jsonpath.Path) bool {
		return !slices.ContainsFunc(records, func(record *Record) bool { return path.GetValue(record.Input.JSON).IsPresent() })
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	t.missingPaths = slices.DeleteFunc(slices.Clone(t.missingPaths), func(path jsonpath.Path) bool { return slices.Contains(foundPaths, path) })
	for _, record := range records[:min(len(records), maxSampledCount-t.sampledCount)] {
		t.addKnownPaths("", jsonpath.ParseValue(record.Input.JSON))
		t.sampledCount++
	}
}

func (t *missingFieldTracker) addKnownPaths(prefix string, object jsonpath.Value) {
	const maxPathCount, maxPathBytes = 1000, 100
	for key, value := range object.IterateChildren() {
		path := prefix + key.GetText()
		if len(t.knownPaths) >= maxPathCount || len(path) > maxPathBytes {
			continue
		}
		t.knownPaths[path] = true
		if value.IsObject() {
			t.addKnownPaths(path+".", value)
		}
	}
}

// logMissingFields logs one warning for each missing path, unless there was no valid record.
func (t *missingFieldTracker) logMissingFields(log zerolog.Logger) {
	if t.sampledCount == 0 {
		return
	}
	for _, path := range t.missingPaths {
		log.Warn().Msgf("no record has the field %q of output.fields, so it is null in every result; %s",
			path, terminal.EscapeControlCharacters(spelling.SuggestName(path.String(), slices.Sorted(maps.Keys(t.knownPaths)))))
	}
}
