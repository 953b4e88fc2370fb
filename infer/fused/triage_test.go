package fused

import (
	"math"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/infer"
)

func TestFindMinMargin_LimitsOverallAndClassChanges(t *testing.T) {
	changes := []labelChange{{5, 1}, {4, 0}, {3, 1}, {2, 0}}
	labelCounts := []float64{95, 5}
	actual := []float64{
		findMinMargin(changes, labelCounts, 0.01, 1),  // permits 1 change
		findMinMargin(changes, labelCounts, 1, 0.1),   // permits 1.5 changes in class 1
		findMinMargin(changes, labelCounts, 0.035, 1), // permits 3.5 changes
		findMinMargin(changes, labelCounts, 1, 1),
	}
	if expected := []float64{4, 3, 2, 0}; !slices.Equal(actual, expected) {
		t.Errorf("margins = %v, expected %v", actual, expected)
	}
}

// In row i of 100, the student scores class i%2 with i+1 and the other class with 0, so its decision margin is i+1.
// The teacher has the same scores, negated in changedRows.
func TestFitter_SelectsTheTriageMargin(t *testing.T) {
	for name, testCase := range map[string]struct {
		changedRows    []int
		expectedMargin float64
	}{
		"minimum margin":      {nil, 0.5},
		"RMS error":           {[]int{19}, math.Sqrt(2 * 40 * 40 / 100.)},
		"target change rate":  {[]int{19, 21}, 20},
		"target triage rate":  {[]int{29, 31}, 25},
		"maximum change rate": {[]int{29, 31, 33, 35}, 30},
	} {
		f := &fitter{classCount: 2, rows: make([]infer.Example, 100), design: &designMatrix{}}
		model := &Model{classCount: 2, Head: &linearHead{Bias: infer.Floats{0, 0}}, Student: &linearHead{Bias: infer.Floats{0, 0}}}
		for row := range 100 {
			f.design.ngramFeatures = append(f.design.ngramFeatures, []feature{{int32(row), float32(row + 1)}})
			model.Student.NgramWeights = append(model.Student.NgramWeights, float32(1-row%2), float32(row%2))
		}
		model.Head.NgramWeights = slices.Clone(model.Student.NgramWeights)
		for _, row := range testCase.changedRows {
			model.Head.NgramWeights[2*row+row%2] = -1
		}
		assertClose(t, name, []float64{f.evaluateStudent(model, listIndexes(100)).triageMargin}, []float64{testCase.expectedMargin}, 1e-9)
	}
}
