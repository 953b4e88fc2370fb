// Package authoringtest builds the tasks, corpora and models for the tests of the authoring packages. Start with LoadCorpus.
package authoringtest

import (
	"encoding/json/v2"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/examples"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/train"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// Resources are shared by all tests of a process, so that the tagger and the encoder load at most once.
var Resources = &model.Resources{}

// NoEncoder is the task section that disables the encoder, which dominates the duration of a fit.
const NoEncoder = "model: {encoder: none}\n"

// Markup contains a script and a terminal escape sequence. Every output must treat it as plain text.
const Markup = `<img src=x onerror="window.isInjected=1"><script>window.isInjected=1</script>` + "\x1b[2J"

// CompileTask compiles a task text. Its relative paths resolve to the files of the support example.
func CompileTask(t *testing.T, text string) *task.Compiled {
	t.Helper()
	directory := t.TempDir()
	testutil.RequireNoError(t, os.CopyFS(directory, examples.GetSupportFiles()))
	compiled, err := Resources.LoadTask(testutil.WriteFile(t, directory, "task.yaml", text))
	testutil.RequireNoError(t, err)
	return compiled
}

// ReadExampleFile returns a file of the support example.
func ReadExampleFile(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(examples.GetSupportFiles(), name)
	testutil.RequireNoError(t, err)
	return string(data)
}

// TruncateLines returns the first lineCount lines of text.
func TruncateLines(text string, lineCount int) string {
	return strings.Join(slices.Collect(strings.Lines(text))[:lineCount], "")
}

// EncodeJSON returns the JSON encoding of value, with sorted map keys.
func EncodeJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value, json.Deterministic(true))
	testutil.RequireNoError(t, err)
	return string(data)
}

// DecodeJSON decodes text. It matches field names case-insensitively, so T requires no tags.
func DecodeJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	testutil.RequireNoError(t, json.Unmarshal([]byte(text), &value, json.MatchCaseInsensitiveNames(true)))
	return value
}

// EncodeTexts returns JSON Lines with one record for each text.
func EncodeTexts(t *testing.T, texts ...string) (lines string) {
	t.Helper()
	for _, text := range texts {
		lines += EncodeJSON(t, map[string]string{"text": text}) + "\n"
	}
	return lines
}

// NewInput returns an input of JSON Lines whose origin is named in.jsonl.
func NewInput(lines string) *stages.Input {
	var records []*stages.Record
	for line := range strings.Lines(lines) {
		origin := stages.Origin{Name: "in.jsonl", Offset: int64(len(records) + 1)}
		records = append(records, &stages.Record{Value: []byte(strings.TrimSpace(line)), Origin: origin})
	}
	input := stages.NewMemoryInput(records, pipeline.Limits{})
	input.Start = stages.StartAtDecode
	return input
}

// LoadCorpus returns the corpus of JSON Lines under a task text, scored by majority vote.
func LoadCorpus(t *testing.T, taskText, lines string) *corpus.Corpus {
	t.Helper()
	c, _, err := corpus.LoadCorpus(t.Context(), CompileTask(t, taskText), NewInput(lines), train.DefaultSeed, train.DefaultMaxRowCount)
	testutil.RequireNoError(t, err)
	return c
}

// LoadGold returns the gold records in JSON Lines, which may be empty, with the reader of the default gold fields.
func LoadGold(t *testing.T, c *corpus.Corpus, lines string) corpus.Gold {
	t.Helper()
	var input *stages.Input
	if lines != "" {
		input = NewInput(lines)
	}
	gold, _, err := c.LoadGold(t.Context(), eval.NewGoldReader(c.Task, "", ""), input)
	testutil.RequireNoError(t, err)
	return gold
}

// FitModel fits a corpus's task without gold, scores the corpus with it, and returns the model as loaded from its file.
func FitModel(t *testing.T, c *corpus.Corpus) *model.Model {
	t.Helper()
	result, err := c.FitModel(t.Context(), Resources, LoadGold(t, c, ""))
	testutil.RequireNoError(t, err)
	loaded, err := Resources.OpenModel(t.Context(), result.File)
	testutil.RequireNoError(t, err)
	return loaded
}

// AssertNear fails the test unless actual is within tolerance of expected.
func AssertNear(t *testing.T, name string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance) {
		t.Errorf("%s is %v, expected %v ± %v", name, actual, expected, tolerance)
	}
}
