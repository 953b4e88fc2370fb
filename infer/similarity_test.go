package infer_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func newUnitVector(degrees float64) []float32 {
	return []float32{float32(math.Cos(degrees * math.Pi / 180)), float32(math.Sin(degrees * math.Pi / 180))}
}

func TestSetSimilarityVotes_VotesOnTheLargestMargins(t *testing.T) {
	// Example i is at i degrees, and the prototypes are at 0 and 99 degrees, so each has 50 examples.
	set := &infer.TrainingSet{Schema: infer.Schema{Classes: []string{"a", "b"}}}
	for class := range 2 {
		set.Phrases = append(set.Phrases, infer.PhraseSet{LF: 2 * class, Class: class, Examples: []infer.Example{{Vector: newUnitVector(99 * float64(class))}}})
	}
	sharedVotes := &label.FitVotes{Classes: []label.FitVote{{LF: 1}}}
	expected := make([][]int, 100)
	for i := range expected {
		set.Examples = append(set.Examples, infer.Example{Vector: newUnitVector(float64(i)), Fit: sharedVotes})
		expected[i] = []int{1}
		if i < 10 {
			expected[i] = []int{0, 1}
		} else if i >= 90 {
			expected[i] = []int{1, 2}
		}
	}
	for range 2 { // the second call replaces the votes of the first
		testutil.RequireNoError(t, set.SetSimilarityVotes(t.Context()))
		actual := make([][]int, 100)
		for i, example := range set.Examples {
			for _, vote := range example.Fit.Classes {
				actual[i] = append(actual[i], vote.LF)
			}
		}
		testutil.AssertEqual(t, "voting LFs", actual, expected)
	}
	testutil.AssertEqual(t, "shared vote count", len(sharedVotes.Classes), 1)
}

func TestFindNeighbors_SearchesWithinInterleavedPartitions(t *testing.T) {
	// Consecutive groups of 6 rows are at the same angle. 10,002 rows form two partitions, of the even and the odd rows.
	var vectors []float32
	for row := range 10_002 {
		vectors = append(vectors, newUnitVector(0.2*float64(row/6))...)
	}
	neighbors, err := infer.FindNeighbors(t.Context(), vectors, 2, 3, 1)
	testutil.RequireNoError(t, err)
	for row, expected := range map[int][]int{0: {0, 2, 4}, 601: {601, 603, 605}, 10_001: {9997, 9999, 10_001}} {
		testutil.AssertEqual(t, "neighbors", slices.Sorted(slices.Values(neighbors[row])), expected)
	}
}
