package label_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

// The expected values are computed manually from Snorkel's definitions of coverage, overlaps and conflicts.
func TestStats_ComputesFractionsPerLevel(t *testing.T) {
	stats := label.NewStats(mustCompileSet(t, newConfig(),
		label.Spec{Name: "a", Field: "a"},
		label.Spec{Name: "b", Field: "b"},
		label.Spec{Name: "c", Label: "E", Regex: "c"},
		label.Spec{Name: "d", Label: "F", Regex: "d"}))
	stats.AddClassVotes([]label.Vote{{LF: 0, Class: 1}, {LF: 1, Class: 1}})
	stats.AddClassVotes([]label.Vote{{LF: 0, Class: 0}, {LF: 1, Class: 1}})
	stats.AddClassVotes([]label.Vote{{LF: 0, Class: 0}})
	stats.AddClassVotes(nil)
	stats.AddSpanVotes([]label.SpanVote{{LF: 2, Label: 1, Start: 0, End: 4}, {LF: 3, Label: 2, Start: 3, End: 5}}, 8)

	for lfIndex, expected := range [][3]float64{{0.75, 0.5, 0.25}, {0.5, 0.5, 0.25}, {0.5, 0.125, 0.125}, {0.25, 0.125, 0.125}} {
		actual := [3]float64{stats.GetCoverage(lfIndex), stats.GetOverlapFraction(lfIndex), stats.GetConflictFraction(lfIndex)}
		testutil.AssertEqual(t, fmt.Sprint("coverage, overlaps and conflicts of LF ", lfIndex), actual, expected)
	}
	testutil.AssertEqual(t, "polarity", stats.GetPolarity(0), []int{0, 1})
	testutil.AssertEqual(t, "co-occurrence count", stats.GetCooccurrenceCount(0, 1), 2)
	testutil.AssertEqual(t, "correlation across levels", stats.ComputeCorrelation(0, 2), 0)
	// (1/2 - 3/4 * 1/2) / sqrt(3/16 * 1/4) = 1/sqrt(3)
	if actual, expected := stats.ComputeCorrelation(0, 1), 1/math.Sqrt(3); math.Abs(actual-expected) > 1e-12 {
		t.Errorf("correlation: actual %v, expected %v", actual, expected)
	}
}
