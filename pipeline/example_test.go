package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/weakstream/weakstream/pipeline"
)

func Example() {
	err := pipeline.Pipeline[string]{
		Source: wordSource{"one", "two", "three"},
		Stages: []pipeline.Stage[string]{{Name: "uppercase", ProcessBatch: func(_ context.Context, batch []string) error {
			for i, word := range batch {
				batch[i] = strings.ToUpper(word)
			}
			return nil
		}}},
		Sink:   printSink{},
		Limits: pipeline.Limits{WorkerCount: 3},
	}.RunStages(context.Background())
	fmt.Println("error:", err)
	// Output:
	// ONE
	// TWO
	// THREE
	// error: <nil>
}

type wordSource []string

func (s wordSource) Read(context.Context) ([]string, error) { return s, io.EOF }

type printSink struct{}

func (printSink) Write(_ context.Context, words []string) (int, error) {
	fmt.Println(strings.Join(words, "\n"))
	return len(words), nil
}
