package files

import (
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
)

// readHuggingFaceFeatures returns the column types that Hugging Face datasets stores in a file's metadata.
func readHuggingFaceFeatures(file *parquet.File) jsonpath.Value {
	metadata, _ := file.Lookup("huggingface")
	if !jsontext.Value(metadata).IsValid() {
		return jsonpath.Value{}
	}
	return jsonpath.NewPath("info.features").GetValue(metadata)
}

// unwrapListFeature returns the feature of the elements, through any count of lists.
func unwrapListFeature(feature jsonpath.Value) jsonpath.Value {
	switch {
	case feature.IsArray():
		return unwrapListFeature(feature.GetChild("0"))
	case feature.GetChild("_type").IsString() && feature.GetChild("feature").IsPresent():
		return unwrapListFeature(feature.GetChild("feature"))
	}
	return feature
}

func findChildFeature(feature jsonpath.Value, name string) jsonpath.Value {
	return unwrapListFeature(unwrapListFeature(feature).GetChild(name))
}

// applyClassLabel makes appendLeaf write the name of each index of a ClassLabel feature, since the order of
// the task's classes may differ. Placeholder names such as LABEL_0 do not replace the index.
func applyClassLabel(appendLeaf leafAppender, feature jsonpath.Value, classNames []string) leafAppender {
	if feature.GetChild("_type").GetText() != "ClassLabel" {
		return appendLeaf
	}
	var names []string
	hasOnlyPlaceholders := true
	for i, element := range feature.GetChild("names").ListElements() {
		name := element.FormatScalar()
		classIndex := slices.IndexFunc(classNames, func(class string) bool { return strings.EqualFold(class, name) })
		hasOnlyPlaceholders = hasOnlyPlaceholders && classIndex < 0 && strings.TrimPrefix(name, "LABEL_") == strconv.Itoa(i)
		if classIndex >= 0 && !slices.Contains(classNames, name) {
			name = classNames[classIndex]
		}
		names = append(names, name)
	}
	if hasOnlyPlaceholders {
		return appendLeaf
	}
	return func(dst []byte, value parquet.Value) []byte {
		isInteger := value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64
		if index := getSignedInteger(value); isInteger && index >= 0 && index < int64(len(names)) {
			return appendString(dst, names[index])
		}
		return appendLeaf(dst, value)
	}
}
