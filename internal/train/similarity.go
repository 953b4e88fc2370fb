package train

import (
	"context"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
)

// SetSimilarityVotes replaces the votes of the similar_to LFs on records with those that fitting on them would cast.
func SetSimilarityVotes(ctx context.Context, resources *model.Resources, t *task.Compiled, workerCount int, records []*stages.Record) error {
	phrases := t.GetSchema().ListPhraseSets()
	if phrases == nil {
		return nil
	}
	pointers := listClassExamples(records)
	if _, err := newTaskEmbedder(resources, t, workerCount).embedExamples(ctx, append(listPhraseExamples(phrases), pointers...)); err != nil {
		return err
	}
	examples := make([]infer.Example, len(pointers))
	for i, pointer := range pointers {
		examples[i] = *pointer
	}
	set := &infer.TrainingSet{Schema: t.GetSchema(), Examples: examples, Phrases: phrases, WorkerCount: workerCount}
	err := set.SetSimilarityVotes(ctx)
	for i, pointer := range pointers {
		pointer.Fit = examples[i].Fit
	}
	return err
}

func listPhraseExamples(phrases []infer.PhraseSet) (examples []*infer.Example) {
	for _, set := range phrases {
		examples = append(examples, listPointers(set.Examples)...)
	}
	return examples
}
