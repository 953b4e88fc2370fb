package label_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestStats_VotesConflictOnlyWithinLayer(t *testing.T) {
	config := newConfig()
	config.EntityLayers = label.EntityLayers{{Name: "outer", End: 1}, {Name: "inner", Start: 1, End: 2}}
	set := mustCompileSet(t, config,
		label.Spec{Name: "a", Label: "E", Keywords: values{"x y"}}, label.Spec{Name: "b", Label: "F", Keywords: values{"x"}}, label.Spec{Name: "c", Label: "O", Keywords: values{"y"}})
	stats := label.NewStats(set)
	stats.AddSpanVotes(mustApplyLFs(t, set, newInput("x y", "")).Spans, 2)
	testutil.AssertEqual(t, "conflict fractions", []float64{stats.GetConflictFraction(0), stats.GetConflictFraction(1)}, []float64{0.5, 0})
}
