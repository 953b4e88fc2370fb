package task

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
)

// validateKeys checks everything except the LFs, which CompileTask checks, and the model names, which package model checks.
func (t *Task) validateKeys() error {
	return cmp.Or(t.validateLabels(), t.validateParents(), t.validateMultiLabel(), t.validatePrior(), t.validateInput(), t.validateMergeKey(), t.validateEnums(), t.validateRanges(), t.validateRedaction(), t.validateThresholds())
}

func (t *Task) validateLabels() error {
	switch {
	case len(t.Classes) == 0 && len(t.Entities) == 0:
		return t.NewKeyError("classes", "the task has no classes and no entities; add `classes: [a, b]`, `entities: [NAME]` or both")
	case len(t.Classes) == 1 && !t.IsMultiLabel:
		return t.NewKeyError("classes", "classes has 1 entry, expected at least 2; add another, such as `other`, and set it as default_class if no LF votes for it")
	case t.DefaultClass != "" && !slices.Contains(t.Classes, t.DefaultClass):
		return t.NewKeyError("default_class", "default_class %q is not among the classes; %s", t.DefaultClass, spelling.SuggestName(t.DefaultClass, t.Classes))
	}
	isListed := map[string]bool{}
	for i, name := range slices.Concat(t.Classes, t.Entities) {
		switch {
		case strings.TrimSpace(name) == "":
			return t.NewLabelError(i, "a label name is empty; expected a non-blank string")
		case name == label.OutsideLabel:
			return t.NewLabelError(i, "O is reserved for tokens outside any entity; choose another name")
		case isListed[name]:
			return t.NewLabelError(i, "%q is listed twice; class and entity names must be unique", name)
		}
		isListed[name] = true
	}
	return nil
}

func (t *Task) validatePrior() error {
	if t.ClassPrior == nil {
		return nil
	}
	for _, class := range slices.Sorted(maps.Keys(t.ClassPrior)) {
		if !slices.Contains(t.Classes, class) {
			err := fmt.Errorf("class_prior key %q is not among the classes; %s", class, spelling.SuggestName(class, t.Classes))
			return t.locateError([]string{"class_prior", class}, err)
		}
	}
	sum := 0.0
	for _, class := range t.Classes {
		probability := t.ClassPrior[class]
		if !(probability > 0) { // also rejects NaN
			return t.NewKeyError("class_prior", "class_prior for %q is %v, expected a probability above 0", class, probability)
		}
		sum += probability
	}
	if math.Abs(sum-1) > 0.02 {
		return t.NewKeyError("class_prior", "class_prior sums to %.4g, expected 1", sum)
	}
	return nil
}

func (t *Task) validateThresholds() error {
	names := slices.Concat(t.Classes, t.Parents.ListNames(), t.Entities)
	for _, name := range slices.Sorted(maps.Keys(t.Model.Thresholds)) {
		keyPath, threshold := []string{"model", "thresholds", name}, t.Model.Thresholds[name]
		switch {
		case !slices.Contains(names, name):
			return t.locateError(keyPath, fmt.Errorf("model.thresholds key %q is not among the classes or entities; %s", name, spelling.SuggestName(name, names)))
		case !(threshold >= 0 && threshold <= 1): // also rejects NaN
			return t.locateError(keyPath, fmt.Errorf("model.thresholds for %q is %v, expected a value from 0 to 1", name, threshold))
		}
	}
	return nil
}

func (t *Task) validateInput() error {
	input := t.Input
	switch {
	case input.Pair != nil && len(input.Pair) != 2:
		return t.NewKeyError("input.pair", "input.pair has length %d, expected 2 field paths, such as [entity1, entity2]", len(input.Pair))
	case (input.Pair != nil || input.IsSentenceLevel()) && len(t.Classes) == 0:
		return t.NewKeyError("input", "input.pair and `unit: sentence` require classes, and the task has none; remove the key")
	case input.Pair != nil && input.IsSentenceLevel():
		return t.NewKeyError("input.unit", "input.pair and `unit: sentence` are mutually exclusive; remove one of them")
	case input.POS != "" && input.Tokens == "":
		return t.NewKeyError("input.pos", "input.pos requires input.tokens; set it to the field of the record's tokens")
	case t.Output.TopK != 0 && len(t.Classes) == 0:
		return t.NewKeyError("output.top_k", "output.top_k requires classes, and the task has none; remove the key")
	case t.Output.Marginals && len(t.Entities) == 0:
		return t.NewKeyError("output.marginals", "output.marginals requires entities, and the task has none; remove the key")
	}
	return nil
}

// An enumKey is a key with a fixed set of allowed values.
type enumKey struct {
	key, value    string
	allowedValues []string
}

func (t *Task) listEnumKeys() []enumKey {
	return []enumKey{
		{key: "input.unit", value: t.Input.Unit, allowedValues: []string{"record", "sentence"}},
		{key: "output.offsets", value: string(t.Output.Offsets), allowedValues: []string{"chars", "bytes", "utf16"}},
		{key: "model.flow", value: t.Model.Flow, allowedValues: []string{"compact", "paper"}},
		{key: "model.sampling", value: t.Model.Sampling, allowedValues: []string{"sqrt", "balanced", "natural"}},
		{key: "model.lf_prior", value: t.Model.LFPrior, allowedValues: []string{"half", "coverage"}},
	}
}

func (t *Task) validateEnums() error {
	for _, enum := range t.listEnumKeys() {
		if enum.value != "" && !slices.Contains(enum.allowedValues, enum.value) {
			return t.NewKeyError(enum.key, "invalid %s %q; %s", enum.key, enum.value, spelling.SuggestName(enum.value, enum.allowedValues))
		}
	}
	return nil
}

func (t *Task) validateRanges() error {
	model := t.Model
	if model.EncoderLayers != nil && model.Encoder == NoEncoder {
		return t.NewKeyError("model.encoder_layers", "model.encoder_layers requires an encoder; remove it, or remove `encoder: none`")
	}
	if model.EncoderPrefix != nil && model.Encoder == NoEncoder {
		return t.NewKeyError("model.encoder_prefix", "model.encoder_prefix requires an encoder; remove it, or remove `encoder: none`")
	}
	for _, setting := range []struct {
		key             string
		value, min, max float64
	}{
		{key: "model.min_confidence", value: model.MinConfidence, min: 0, max: 1},
		{key: "output.top_k", value: float64(t.Output.TopK), min: 1, max: 1e6},
		{key: "model.learning_rate", value: model.LearningRate, min: 0, max: 1},
		{key: "model.min_matches", value: float64(model.MinMatches), min: 1, max: 1e9},
		{key: "model.min_cooccurrence", value: float64(model.MinCooccurrence), min: 1, max: 1e9},
		{key: "model.iterations", value: float64(model.Iterations), min: 1, max: 100},
		{key: "model.negatives", value: float64(model.Negatives), min: 1, max: 100},
		{key: "model.depth", value: float64(model.Depth), min: 1, max: 64},
		{key: "model.hidden", value: float64(model.Hidden), min: 2, max: 4096},
		{key: "model.encoder_layers", value: float64(*cmp.Or(model.EncoderLayers, new(int))), min: 0, max: 1000},
		{key: "model.steps", value: float64(*cmp.Or(model.Steps, new(int))), min: 0, max: 1e7},
	} {
		isSet := setting.value != 0 || t.HasKey(setting.key)
		isInRange := setting.min <= setting.value && setting.value <= setting.max
		if isSet && !isInRange {
			return t.NewKeyError(setting.key, "%s is %v, expected a value from %.0f to %.0f", setting.key, setting.value, setting.min, setting.max)
		}
	}
	return nil
}
