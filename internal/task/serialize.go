package task

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weakstream/weakstream/label"
)

const taskBlob = "task.yaml"

// SerializeTask returns the task and its gazetteers as named blobs. The blobs are canonical: they do not depend on
// comments, examples, file paths, blank lines or the order of the LFs.
func (t *Task) SerializeTask() (map[string]string, error) {
	text, err := marshalTask(t)
	if err != nil {
		return nil, err
	}
	var canonical Task // a deep copy
	if err := yaml.Unmarshal(text, &canonical); err != nil {
		return nil, err
	}
	slices.SortFunc(canonical.LFs, func(a, b label.Spec) int { return cmp.Compare(a.Name, b.Name) })
	if canonical.Model.Encoder != NoEncoder {
		canonical.Model.Encoder = "" // the manifest identifies the encoder by content hash
	}
	blobs := map[string]string{}
	for i := range canonical.LFs {
		canonical.LFs[i].Examples = nil
		for _, path := range canonical.LFs[i].ListResources() {
			phrases, err := t.readGazetteer(*path)
			if err != nil {
				return nil, err
			}
			phrases = normalizeGazetteer(phrases)
			*path = fmt.Sprintf("gazetteers/%.8x.txt", sha256.Sum256([]byte(phrases)))
			blobs[*path] = phrases
		}
	}
	text, err = marshalTask(&canonical)
	blobs[taskBlob] = string(text)
	return blobs, err
}

// marshalTask indents by 2. With its default of 4, the library writes invalid YAML for a list item that starts with
// white space and contains a line break.
func marshalTask(t *Task) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := yaml.NewEncoder(&buffer)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(t), encoder.Close())
	return buffer.Bytes(), err
}

// normalizeGazetteer removes blank lines, and whitespace around each phrase.
func normalizeGazetteer(gazetteer string) string {
	var normalized strings.Builder
	normalized.Grow(len(gazetteer) + 1)
	for line := range strings.Lines(gazetteer) {
		if phrase := strings.Trim(line, " \t\n"); phrase != "" {
			normalized.WriteString(phrase)
			normalized.WriteByte('\n')
		}
	}
	return normalized.String()
}

// DeserializeTask parses the blobs that SerializeTask returned.
func DeserializeTask(getBlob func(name string) (string, error)) (*Task, error) {
	text, err := getBlob(taskBlob)
	if err != nil {
		return nil, err
	}
	stored, err := parseTask("", text, getBlob)
	if err != nil {
		return nil, err
	}
	stored.isStored = true
	return stored, nil
}
