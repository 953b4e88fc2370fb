package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/base/spelling"
)

// readClasses accepts one value of readLabels for all examples or, in a sentence-level task, a list with one per sentence.
func (g *GoldReader) readClasses(value jsonpath.Value, exampleCount int) ([][]int, error) {
	items := value.ParseEmbeddedJSON().ListElements()
	isPerSentence := g.task.Input.IsSentenceLevel() && value.ParseEmbeddedJSON().IsArray() &&
		(!g.task.IsMultiLabel || slices.ContainsFunc(items, func(item jsonpath.Value) bool { return item.IsArray() || item.IsNull() }))
	if !isPerSentence {
		labels, err := g.readLabels(value)
		return slices.Repeat([][]int{labels}, exampleCount), err
	}
	var classes [][]int
	for _, item := range items {
		labels, err := g.readLabels(item)
		if err != nil {
			return nil, err
		}
		classes = append(classes, labels)
	}
	if len(classes) != exampleCount {
		return nil, fmt.Errorf("the list has %d classes, expected %d (sentence count)", len(classes), exampleCount)
	}
	return classes, nil
}

// readLabels returns one entry of Gold.Classes. In a multi-label task the value is a list of classes, or a single one.
func (g *GoldReader) readLabels(value jsonpath.Value) ([]int, error) {
	items, isList := []jsonpath.Value{value}, g.task.IsMultiLabel && value.ParseEmbeddedJSON().IsArray()
	if isList {
		items = value.ParseEmbeddedJSON().ListElements()
	}
	labels := []int{}
	for _, item := range items {
		labelIndex, err := g.readClass(item)
		switch {
		case err != nil || labelIndex == NoClass && !isList:
			return nil, err
		case labelIndex == NoClass:
			return nil, errors.New("the list has an entry that is null, empty or -1; write [] for a record with no class")
		case g.task.IsMultiLabel && labelIndex >= len(g.task.Classes):
			return nil, fmt.Errorf("%q is a parent; in a multi-label task, list its classes that apply", g.task.GetSchema().GetLabelName(labelIndex))
		case slices.Contains(labels, labelIndex) && !item.IsString():
			return nil, errors.New("the list repeats a number; expected class names or indexes, not a 0 or 1 for each class")
		case !slices.Contains(labels, labelIndex):
			labels = append(labels, labelIndex)
		}
	}
	slices.Sort(labels)
	return labels, nil
}

// readClass reads a class name, a class index or a parent name. If any class name is a number, a number is a name and never an index:
// with the classes [1, 2, 3], the gold values 1 and 1.0 denote the first class, and 0 is an error.
func (g *GoldReader) readClass(value jsonpath.Value) (int, error) {
	if value.IsNull() || value.GetRaw() == `""` {
		return NoClass, nil
	}
	if class := g.config.FindLabelIndex(value.GetRaw()); class >= 0 {
		return class, nil
	}
	if value.IsString() {
		return g.config.ReadLabel(value)
	}
	hasNumericName := false
	for class, name := range g.task.Classes {
		number, err := strconv.ParseFloat(name, 64)
		isNumericName := err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
		hasNumericName = hasNumericName || isNumericName
		if isNumericName && value.DecodeAny() == number || strings.EqualFold(name, value.GetRaw()) {
			return class, nil
		}
	}
	class, err := g.config.ReadClass(value)
	if hasNumericName && value.IsNumber() && (class != NoClass || err != nil) {
		return NoClass, fmt.Errorf("the value is a number that is not a class name; expected one of %s", spelling.FormatList(g.task.Classes))
	}
	return class, err
}
