package train

import (
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/label"
)

// markVotedClasses returns, for each class, whether it has phrases or a vote in the sample. A vote for a parent
// does not distinguish its classes, so it counts only for a family that does not learn to recognize them.
func (t *trainer) markVotedClasses(family infer.Family) []bool {
	schema, lfs := t.task.GetSchema(), t.task.LFSet.ListAllLFs()
	isVoted := make([]bool, len(schema.Classes))
	for _, phrases := range t.classes.phrases {
		isVoted[phrases.Class] = true
	}
	for i := 0; i < len(t.classes.examples) && slices.Contains(isVoted, false); i++ {
		var excludedClasses []int
		for _, vote := range t.classes.examples[i].ListAllVotes() {
			if lfs[vote.LF].IsNegative() {
				excludedClasses = append(excludedClasses, lfs[vote.LF].ListClasses()...)
			} else if vote.Class < len(isVoted) || family.ReadsOnlyVotes {
				for _, class := range schema.Parents.ListClasses(vote.Class) {
					isVoted[class] = true
				}
			}
		}
		if class := schema.FindImpliedClass(excludedClasses); class >= 0 {
			isVoted[class] = true
		}
	}
	return isVoted
}

// validateSources rejects a sample in which some class has no vote, no phrase and no gold label that family can learn from.
func (t *trainer) validateSources(level *levelData, family infer.Family) error {
	learnsFromGold := family.Capabilities.HasAll(infer.GoldOnlyClasses)
	if level.isSpanLevel {
		switch {
		case len(t.task.LFs) > 0:
		case level.gold == nil:
			return t.task.NewKeyError("entities", "%w", hint.Errorf(hint.GoldFile, "the task has no labeling function and no gold spans; add an LF under lfs, or provide gold"))
		case !learnsFromGold || !t.task.Model.UsesTokenVectors():
			return t.task.NewKeyError("entities", "the model %s cannot learn spans from gold labels alone, which requires %s with the encoder; "+
				"add a labeling function under lfs", family.Name, model.DefaultFamily)
		}
		return nil
	}
	for class, isVoted := range t.markVotedClasses(family) {
		if isVoted {
			continue
		}
		name := t.task.Classes[class]
		hasGold := slices.ContainsFunc(level.gold, func(gold infer.GoldExample) bool { return gold.Class == class || slices.Contains(gold.Classes, class) })
		if !hasGold {
			return t.task.NewLabelError(class, "no LF votes for class %q on any of the %d records, and it has no gold label; "+
				"write or broaden an LF for it, list phrases under similar_to, or set `default_class: %s`", name, len(t.spans.examples), name)
		}
		if !learnsFromGold {
			return t.task.NewLabelError(class, "class %q has only gold labels, which the model %s cannot learn a class from; write an LF for it, or use %s",
				name, family.Name, model.DefaultFamily)
		}
	}
	return nil
}

// CountInvalidValues returns, for each LF of ListAllLFs, the number of examples of its level on which its value was
// invalid, and a note for each LF that has any.
func CountInvalidValues(lfSet *label.Set, classExamples, documents []*infer.Example) (counts []int, notes []string) {
	lfs := lfSet.ListAllLFs()
	counts = make([]int, len(lfs))
	countLevel := func(examples []*infer.Example, isSpanLevel bool) {
		for _, example := range examples {
			if example.Fit == nil {
				continue
			}
			for _, lfIndex := range example.Fit.InvalidLFs {
				if lfs[example.Fit.LFOffset+lfIndex].IsSpanLevel == isSpanLevel {
					counts[example.Fit.LFOffset+lfIndex]++
				}
			}
		}
	}
	countLevel(classExamples, false)
	countLevel(documents, true)
	for i, count := range counts {
		if count > 0 {
			notes = append(notes, describeInvalidValues(&lfs[i], count))
		}
	}
	return counts, notes
}

// describeInvalidValues returns the note for a fit-only LF that abstained on invalidCount values.
func describeInvalidValues(lf *label.LF, invalidCount int) string {
	values, expected := "values", "a class name, a class index or a map of probabilities"
	if lf.Prompt != "" {
		values, expected = "replies", "a class name"
	}
	if lf.IsSpanLevel {
		expected = "spans of the text with the task's entities"
	}
	return fmt.Sprintf("LF %q abstains on %d invalid %s; expected %s", lf.Name, invalidCount, values, expected)
}
