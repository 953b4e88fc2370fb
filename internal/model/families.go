package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/flow"
	"github.com/weakstream/weakstream/infer/fused"
	"github.com/weakstream/weakstream/infer/hmm"
	"github.com/weakstream/weakstream/infer/mlp"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/task"
)

// The default family has the same name for classes and for spans, and so has its fallback.
const (
	DefaultFamily  = "fused"
	MajorityFamily = "majority"
)

// A FamilyTable lists the label models of one level.
type FamilyTable []infer.Family

// ClassFamilies are the values of model.classes.
var ClassFamilies = FamilyTable{
	votes.NewMajorityFamily(),
	votes.NewNaiveBayesFamily(),
	mlp.NewFamily(votes.NewMajorityFamily()),
	mlp.NewFamily(votes.NewNaiveBayesFamily()),
	flow.NewFamily("weanf-s", flow.Standard),
	flow.NewFamily("weanf-i", flow.Iterative),
	flow.NewFamily("weanf-n", flow.Negative),
	flow.NewFamily("weanf-m", flow.Mixed),
	fused.NewFamily(),
}

// MultiLabelFamilies are the values of model.classes in a multi-label task.
var MultiLabelFamilies = FamilyTable{votes.NewUnionFamily(), fused.NewMultiLabelFamily()}

// GetClassFamilies returns the values of model.classes that a task may select.
func GetClassFamilies(t *task.Task) FamilyTable {
	if t.IsMultiLabel {
		return MultiLabelFamilies
	}
	return ClassFamilies
}

// SpanFamilies are the values of model.spans.
var SpanFamilies = FamilyTable{
	votes.NewSpanMajorityFamily(),
	votes.NewTokenBayesFamily("naive-bayes", false),
	votes.NewTokenBayesFamily("naive-bayes-class", true),
	hmm.NewSingleFamily(),
	hmm.NewFamily(),
	hmm.NewFusedFamily(),
}

// ListNames returns the names of the families, in table order.
func (t FamilyTable) ListNames() (names []string) {
	for _, family := range t {
		names = append(names, family.Name)
	}
	return names
}

// FindFamily returns the family with this name.
func (t FamilyTable) FindFamily(name string) (infer.Family, error) {
	index := slices.Index(t.ListNames(), name)
	if index < 0 {
		return infer.Family{}, fmt.Errorf("unknown model %q; %s", name, spelling.SuggestName(name, t.ListNames()))
	}
	return t[index], nil
}

// FamilyNames are the families of a task's models. A name is empty if the task has no labels of that level.
type FamilyNames struct {
	Classes string `json:"classes,omitempty"`
	Spans   string `json:"spans,omitempty"`
}

// GetFamilyNames returns the families that a task selects, with the defaults applied.
func GetFamilyNames(t *task.Task) (names FamilyNames) {
	if len(t.Classes) > 0 {
		names.Classes = cmp.Or(t.Model.Classes, DefaultFamily)
	}
	if len(t.Entities) > 0 {
		names.Spans = cmp.Or(t.Model.Spans, DefaultFamily)
	}
	return names
}

// validateFamilies checks that the task's families exist and support its settings.
func validateFamilies(t *task.Task) error {
	if _, err := SpanFamilies.FindFamily(cmp.Or(t.Model.Spans, MajorityFamily)); err != nil {
		return t.NewKeyError("model.spans", "%w", err)
	}
	family, err := GetClassFamilies(t).FindFamily(cmp.Or(t.Model.Classes, GetFamilyNames(t).Classes, MajorityFamily))
	switch {
	case err != nil && slices.Contains(ClassFamilies.ListNames(), t.Model.Classes):
		return t.NewKeyError("model.classes", "the model %s does not support multi_label; set model.classes to a model that does: %s",
			t.Model.Classes, spelling.FormatList(MultiLabelFamilies.ListNames()))
	case err != nil:
		return t.NewKeyError("model.classes", "%w", err)
	case family.RequiresEncoder && t.Model.Encoder == task.NoEncoder:
		return t.NewKeyError("model.encoder", "%s requires an encoder; remove `encoder: none`, or choose another model", family.Name)
	case t.Model.Predict != "" && family.PredictRules == nil:
		return t.NewKeyError("model.predict", "%s has no predict rules; remove model.predict", family.Name)
	case t.Model.Predict != "" && !slices.Contains(family.PredictRules, t.Model.Predict):
		return t.NewKeyError("model.predict", "model.predict is %q, expected one of %s for %s",
			t.Model.Predict, spelling.FormatList(family.PredictRules), family.Name)
	}
	if _, ok := family.NewModel().(infer.DensityModel); t.Output.Likelihoods && !ok {
		return t.NewKeyError("output.likelihoods", "%s computes no likelihoods; choose a weanf model, or remove output.likelihoods", family.Name)
	}
	return nil
}
