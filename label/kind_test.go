package label

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

// A misspelled key in the table, or a Spec key without a row, would otherwise make the key unusable without a compile error.
func TestKinds_CoverExactlyTheKeysOfSpec(t *testing.T) {
	tableKeys := slices.Clone(commonKeys)
	for _, kind := range kinds {
		if slices.Contains(tableKeys, kind.Key) {
			t.Errorf("kind key %q occurs more than once in the table", kind.Key)
		}
		if kind.Compile == nil || kind.Capabilities.HasAny(SetsLabel) != (kind.IsSpanLevel != nil) {
			t.Errorf("kind %q must set Compile, and must set IsSpanLevel exactly if it has SetsLabel", kind.Key)
		}
		tableKeys = slices.Concat(tableKeys, []string{kind.Key}, kind.OptionKeys)
	}
	var specKeys []string
	for field := range reflect.TypeFor[Spec]().Fields() {
		specKeys = append(specKeys, strings.TrimSuffix(field.Tag.Get("yaml"), ",omitempty"))
	}
	slices.Sort(tableKeys)
	slices.Sort(specKeys)
	testutil.AssertEqual(t, "keys in the kind table", slices.Compact(tableKeys), specKeys)
}
