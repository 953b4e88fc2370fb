package fused

import (
	"errors"
	"testing"

	"github.com/weakstream/weakstream/infer"
)

func TestFit_RejectsUnrelatedRecordsBeforeTriage(t *testing.T) {
	generator := newTopicGenerator(3, 0.15)
	generateExample := func(class int) *infer.Example {
		example := generator.generateExample(class)
		example.Text += []string{" invoice", " outage", " login", " invoice for a zebra on the far side of Saturn"}[class]
		return &example
	}
	set := generator.generateSet(0)
	for i := range 600 {
		set.Examples = append(set.Examples, *generateExample(i % 3))
	}
	set.Settings.Triage, set.Settings.RejectUnrelated = nil, true
	generator.addPhrases(set, 0, 1, 2)
	model := fitTestModel(t, set)
	var unrelatedCounts, triagedCounts [4]int
	for i := range 400 {
		prediction := model.PredictClass(generateExample(i % 4))
		if prediction.IsUnrelated {
			unrelatedCounts[i%4]++
		}
		if prediction.IsTriaged {
			triagedCounts[i%4]++
		}
	}
	if unrelatedCounts[0]+unrelatedCounts[1]+unrelatedCounts[2] > 15 || unrelatedCounts[3] < 95 || triagedCounts[0] < 30 {
		t.Errorf("unrelated = %v, triaged = %v of 100 per class, expected only the last class to be unrelated, and triage of the others", unrelatedCounts, triagedCounts)
	}

	set.Examples = set.Examples[:20]
	if _, err := FitModel(t.Context(), set); !errors.Is(err, infer.ErrInsufficientData) {
		t.Errorf("error with 20 records = %v, expected ErrInsufficientData", err)
	}
}
