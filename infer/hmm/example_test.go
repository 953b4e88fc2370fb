package hmm_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/hmm"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func ExampleFitModel() {
	schema := infer.Schema{Entities: []string{"PERSON"}, LFs: []label.LF{{Name: "full_name", Label: "PERSON", IsSpanLevel: true}}}
	example := infer.Example{
		Tokens: []tokenize.Token{{Text: "ask", Lower: "ask"}, {Text: "Ada", Lower: "ada"}, {Text: "Rao", Lower: "rao"}, {Text: "now", Lower: "now"}},
		Spans:  []label.SpanVote{{LF: 0, Label: 1, Start: 1, End: 3}},
	}
	model, err := hmm.FitModel(context.Background(), &infer.TrainingSet{Schema: schema, Examples: slices.Repeat([]infer.Example{example}, 100)})
	if err != nil {
		log.Fatal(err)
	}
	for _, span := range model.PredictSpans(&example).Spans {
		fmt.Println(schema.Entities[span.Label-1], span.Start, span.End)
	}
	// Output: PERSON 1 3
}
