package model

import (
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
)

const rejectUnrelatedKey = "model.reject_unrelated"

// A requirement is a task key that only the families with a capability support.
type requirement struct {
	capability  infer.Capabilities
	isSpanLevel bool
	// key is the dotted path of the key, and description names it in an error.
	key, description string
}

// listRequirements returns what a task requires of its families.
func listRequirements(t *task.Compiled) (requirements []requirement) {
	for i, spec := range t.LFs {
		lf := t.LFSet.FindLF(spec.Name)
		for _, row := range []struct {
			key        string
			isPresent  bool
			capability infer.Capabilities
		}{
			{"similar_to", spec.SimilarTo != nil, infer.SimilarPhrases},
			{"prompt", spec.Prompt != "", infer.FitOnlyVotes},
			{"fit_only", spec.FitOnly && spec.SimilarTo == nil, infer.FitOnlyVotes},
			{"not_label", spec.NotLabel != "", infer.NegativeVotes},
		} {
			if row.isPresent {
				requirements = append(requirements, requirement{
					capability: row.capability, isSpanLevel: lf.IsSpanLevel,
					key: fmt.Sprintf("lfs.%d.%s", i, row.key), description: fmt.Sprintf("%s (LF %q)", row.key, spec.Name),
				})
			}
		}
	}
	if t.Model.RejectUnrelated {
		requirements = append(requirements, requirement{capability: infer.UnrelatedRejection, key: rejectUnrelatedKey, description: "reject_unrelated"})
	}
	return requirements
}

// CheckCapabilities returns an error that names the first key of the task that a family of this level does not support.
func CheckCapabilities(t *task.Compiled, family infer.Family, isSpanLevel bool) error {
	families, modelKey := GetClassFamilies(t.Task), "model.classes"
	if isSpanLevel {
		families, modelKey = SpanFamilies, "model.spans"
	}
	for _, required := range listRequirements(t) {
		if required.isSpanLevel != isSpanLevel || family.Capabilities.HasAll(required.capability) {
			continue
		}
		fix := "remove it"
		alternatives := slices.DeleteFunc(slices.Clone(families), func(other infer.Family) bool { return !other.Capabilities.HasAll(required.capability) })
		if len(alternatives) > 0 {
			fix += fmt.Sprintf(", or set %s to a model that does: %s", modelKey, spelling.FormatList(alternatives.ListNames()))
		}
		return t.NewKeyError(required.key, "the model %s does not support %s; %s", family.Name, required.description, fix)
	}
	return nil
}

// validateCapabilities checks the families that the task selects.
func validateCapabilities(t *task.Compiled) error {
	if index := slices.IndexFunc(t.LFs, func(spec label.Spec) bool { return spec.SimilarTo != nil }); index >= 0 && t.Model.Encoder == task.NoEncoder {
		return t.NewKeyError("model.encoder", "similar_to (LF %q) requires an encoder; remove `encoder: none`", t.LFs[index].Name)
	}
	if t.Model.RejectUnrelated && (len(t.Classes) == 0 || t.IsMultiLabel) {
		return t.NewKeyError(rejectUnrelatedKey, "reject_unrelated requires `classes` without `multi_label`; remove it")
	}
	if t.Model.RejectUnrelated && t.Model.Encoder == task.NoEncoder {
		return t.NewKeyError(rejectUnrelatedKey, "reject_unrelated requires an encoder; remove `encoder: none`")
	}
	names := GetFamilyNames(t.Task)
	for _, level := range []struct {
		families    FamilyTable
		name        string
		isSpanLevel bool
	}{{GetClassFamilies(t.Task), names.Classes, false}, {SpanFamilies, names.Spans, true}} {
		if level.name == "" {
			continue
		}
		family, err := level.families.FindFamily(level.name)
		if err == nil {
			err = CheckCapabilities(t, family, level.isSpanLevel)
		}
		if err != nil {
			return err
		}
	}
	return validateTokenVectors(t)
}
