package fused_test

import (
	"context"
	"fmt"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/fused"
	"github.com/weakstream/weakstream/label"
)

// Four keyword LFs cover half of the records. The model learns the co-occurring words, and classifies a text without votes.
func Example() {
	set := &infer.TrainingSet{Schema: infer.Schema{Classes: []string{"billing", "outage"}, LFs: make([]label.LF, 4)}}
	keywords := []string{"refund", "offline", "charged", "crash"}
	topics := []string{"invoice", "server"}
	for i := range 200 {
		example := infer.Example{Text: fmt.Sprint(topics[i%2], " ", i)}
		if i < 100 {
			example.Text += " " + keywords[i%4]
			example.Votes = []label.Vote{{LF: i % 4, Class: i % 2}}
		}
		set.Examples = append(set.Examples, example)
	}
	model, err := fused.FitModel(context.Background(), set)
	if err != nil {
		panic(err)
	}
	class, _ := model.PredictClass(&infer.Example{Text: "Is the server running?"}).FindBestClass()
	fmt.Println(set.Classes[class])
	// Output: outage
}
