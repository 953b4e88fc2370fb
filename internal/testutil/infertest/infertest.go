// Package infertest provides assertions for the tests of package infer and the model families.
package infertest

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
)

// AssertEqual fails the test unless actual and expected are deeply equal.
func AssertEqual[T any](t testing.TB, name string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s is %v, expected %v", name, actual, expected)
	}
}

// RequireClose ends the test unless the slices have equal lengths and differ by at most tolerance in each element.
func RequireClose(t testing.TB, name string, actual, expected []float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Fatalf("%s is %v, expected %v within %g", name, actual, expected, tolerance)
	}
}

// SumContributions returns the elementwise sum of the contributions' scores.
func SumContributions(contributions []infer.Contribution, labelCount int) []float64 {
	sum := make([]float64, labelCount)
	for _, contribution := range contributions {
		floats.Add(sum, contribution.Scores)
	}
	return sum
}

// FitAndReload fits a model, and returns its copy after a JSON round trip and InitModel.
func FitAndReload[M infer.Model](t testing.TB, family infer.Family, set *infer.TrainingSet) M {
	t.Helper()
	fitted, err := family.FitModel(t.Context(), set)
	testutil.RequireNoError(t, err)
	data, err := json.Marshal(fitted)
	testutil.RequireNoError(t, err)
	loaded := family.NewModel()
	testutil.RequireNoError(t, json.Unmarshal(data, loaded))
	testutil.RequireNoError(t, loaded.InitModel(set.Schema))
	return loaded.(M)
}
