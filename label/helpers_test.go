package label_test

import (
	"context"
	"os"
	"strings"

	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

var analyzer = tokenize.NewAnalyzer()

type (
	values    = label.Strings
	tokenTest = label.TokenTest
)

func newConfig() label.Config {
	return label.Config{
		Classes:    []string{"yes", "no"},
		Entities:   []string{"E", "F"},
		OffsetUnit: tokenize.Chars,
		ReadGazetteer: func(path string) (string, error) {
			if path != "cities" {
				return "", os.ErrNotExist
			}
			return "New York\r\nNew York City\nYork\n\nReno\nthe Hague\nHague\n", nil
		},
	}
}

func newInput(text, recordJSON string) *label.Input {
	return &label.Input{Doc: analyzer.NewDoc(text), JSON: recordJSON}
}

// A fatalReporter is a *testing.T or a *rapid.T.
type fatalReporter interface {
	Helper()
	Fatal(args ...any)
}

func mustCompileSet(t fatalReporter, config label.Config, specs ...label.Spec) *label.Set {
	t.Helper()
	set, err := label.CompileSet(config, specs)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func mustApplyLFs(t fatalReporter, set *label.Set, input *label.Input) label.Votes {
	t.Helper()
	votes, err := set.ApplyLFs(context.Background(), input)
	if err != nil {
		t.Fatal(err)
	}
	return votes
}

// formatSpanVotes returns the text of each span vote, separated by "|".
func formatSpanVotes(t fatalReporter, set *label.Set, input *label.Input) string {
	t.Helper()
	votes := mustApplyLFs(t, set, input)
	var texts []string
	for _, vote := range votes.Spans {
		texts = append(texts, input.Doc.Source[votes.Tokens[vote.Start].Start:votes.Tokens[vote.End-1].End])
	}
	return strings.Join(texts, "|")
}

// formatRanges returns the text of each range, separated by "|".
func formatRanges(text string, ranges []tokenize.Range) string {
	var texts []string
	for _, r := range ranges {
		texts = append(texts, text[r.Start:r.End])
	}
	return strings.Join(texts, "|")
}
