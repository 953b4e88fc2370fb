package weakstream_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/weakstream/weakstream"
)

func Example() {
	ctx := context.Background()
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)

	path := filepath.Join(directory, "support.model")
	job := weakstream.FitJob{Task: "examples/support/task.yaml", Inputs: []string{"examples/support/tickets.jsonl"}, Out: path}
	if _, err := weakstream.Fit(ctx, job, weakstream.Options{}); err != nil {
		log.Fatal(err)
	}
	model, err := weakstream.Open(ctx, path, weakstream.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	result, err := model.LabelText(ctx, "Dr. Rao was charged twice for a Quillpad Pro.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Label, result.Votes)
	for _, span := range result.Spans {
		fmt.Println(span.Label, span.Text, span.Start, span.End)
	}
	// Output:
	// billing [{money_back billing}]
	// PERSON Rao 4 7
	// PRODUCT Quillpad Pro 32 44
}

// A task refers to a Go function with `func`. Both Fit and Open require it in Options.Funcs.
func ExampleFunc() {
	ctx := context.Background()
	directory, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)

	options := weakstream.Options{Funcs: map[string]weakstream.Func{
		"shouts": {Version: "1", Match: func(text weakstream.Text) bool { return text.Text() == strings.ToUpper(text.Text()) }},
	}}
	job := weakstream.FitJob{Task: "testdata/tone.yaml", Inputs: []string{"testdata/tone.txt"}, Out: filepath.Join(directory, "tone.model")}
	if _, err := weakstream.Fit(ctx, job, options); err != nil {
		log.Fatal(err)
	}
	model, err := weakstream.Open(ctx, job.Out, options)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	result, err := model.Label(ctx, []byte(`{"text": "WHERE IS IT"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Label)
	_, err = weakstream.Open(ctx, job.Out, weakstream.Options{})
	fmt.Println(strings.Contains(err.Error(), `Go function "shouts"`))
	// Output:
	// angry
	// true
}
