package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/weakstream/weakstream/internal/eval"
)

// A fraction is a flag value in [0, 1].
type fraction struct {
	value float64
	isSet bool
}

func (f *fraction) Type() string { return "fraction" }

func (f *fraction) String() string {
	if !f.isSet {
		return ""
	}
	return strconv.FormatFloat(f.value, 'g', -1, 64)
}

func (f *fraction) Set(text string) error {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(value) || value < 0 || value > 1 {
		return errors.New("expected a fraction from 0 to 1, such as 0.05 for 5%")
	}
	*f = fraction{value: value, isSet: true}
	return nil
}

// A minScoreList is a flag value of comma-separated METRIC=VALUE pairs. A repeated metric has its highest value.
type minScoreList eval.MinScores

func (l minScoreList) String() string { return "" }
func (l minScoreList) Type() string   { return "stringSlice" }

func (l minScoreList) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		name, valueText, ok := strings.Cut(pair, "=")
		if !ok {
			return errors.New("expected METRIC=VALUE, such as macro_f1=0.85")
		}
		var minScore fraction
		if err := minScore.Set(valueText); err != nil {
			return err
		}
		name = strings.TrimSpace(name)
		l[name] = max(l[name], minScore.value)
	}
	return nil
}
