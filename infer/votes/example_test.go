package votes_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/label"
)

// LF 2 always contradicts LFs 0 and 1, so its estimated accuracy is low. A conflict between LFs 0 and 2,
// which is a tie under majority vote, resolves to the vote of LF 0.
func ExampleFitNaiveBayes() {
	set := &infer.TrainingSet{Schema: infer.Schema{Classes: []string{"billing", "outage"}, LFs: make([]label.LF, 3)}}
	for i := range 100 {
		class := i % 2
		set.Examples = append(set.Examples, infer.Example{Votes: []label.Vote{{LF: 0, Class: class}, {LF: 1, Class: class}, {LF: 2, Class: 1 - class}}})
	}
	model, err := votes.FitNaiveBayes(context.Background(), set)
	if err != nil {
		log.Fatal(err)
	}
	class, isTied := model.PredictClass(&infer.Example{Votes: []label.Vote{{LF: 0, Class: 1}, {LF: 2, Class: 0}}}).FindBestClass()
	fmt.Println(set.Classes[class], isTied)
	// Output: outage false
}
