package train

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/train/vectorcache"
	"github.com/weakstream/weakstream/stages"
)

// An embedder computes the vectors of a task's examples through the disk cache.
type embedder struct {
	resources   *model.Resources
	task        *task.Compiled
	workerCount int
}

// newTaskEmbedder returns the embedder for the class family that the task selects.
func newTaskEmbedder(resources *model.Resources, t *task.Compiled, workerCount int) embedder {
	return embedder{resources: resources, task: t, workerCount: workerCount}
}

// EmbedRecords sets the vectors that classifier requires for the class examples of the records, through the disk
// cache of training vectors.
func EmbedRecords(ctx context.Context, resources *model.Resources, t *task.Compiled, classifier infer.Classifier, workerCount int, records []*stages.Record) error {
	examples := listClassExamples(records)
	if triager, ok := classifier.(infer.Triager); ok && triager.IsTriageEnabled() {
		examples = slices.DeleteFunc(examples, func(example *infer.Example) bool {
			_, isTriaged := triager.TriageExample(example)
			return isTriaged
		})
	}
	_, err := newTaskEmbedder(resources, t, workerCount).embedExamples(ctx, examples)
	return err
}

func listClassExamples(records []*stages.Record) (examples []*infer.Example) {
	for _, record := range records {
		if record.State != nil {
			examples = append(examples, listPointers(record.ListClassExamples())...)
		}
	}
	return examples
}

// clearVectors makes embedExamples compute the vectors of the examples again.
func clearVectors(examples []*infer.Example) {
	for _, example := range examples {
		example.Vector = nil
	}
}

func listPointers(examples []infer.Example) []*infer.Example {
	pointers := make([]*infer.Example, len(examples))
	for i := range examples {
		pointers[i] = &examples[i]
	}
	return pointers
}

func (e embedder) openEncoder(ctx context.Context) (*model.Encoder, error) {
	return e.resources.OpenTaskEncoder(ctx, e.task.Task, embed.AllLayers)
}

// embedVocabulary returns the first maxWordCount words of the encoder's vocabulary as embedded examples.
func (e embedder) embedVocabulary(ctx context.Context, maxWordCount int) ([]infer.Example, error) {
	encoder, err := e.openEncoder(ctx)
	if err != nil {
		return nil, err
	}
	words := encoder.ListWords()
	examples := make([]infer.Example, min(maxWordCount, len(words)))
	for i := range examples {
		examples[i].Text = words[i]
	}
	_, err = e.embedExamples(ctx, listPointers(examples))
	return examples, err
}

// embedExamples sets the missing vectors, embedding each distinct text once, and identifies the encoder.
func (e embedder) embedExamples(ctx context.Context, examples []*infer.Example) (*modelfile.Encoder, error) {
	encoder, err := e.openEncoder(ctx)
	if err != nil {
		return nil, err
	}
	var texts []string
	indexByText := map[string]int{}
	for _, example := range examples {
		text := example.GetEncoderText()
		if _, isListed := indexByText[text]; !isListed && example.Vector == nil {
			indexByText[text] = len(texts)
			texts = append(texts, text)
		}
	}
	vectors, err := e.embedCachedTexts(ctx, encoder, texts)
	if err != nil {
		return nil, err
	}
	for _, example := range examples {
		if example.Vector == nil {
			example.Vector = vectors[indexByText[example.GetEncoderText()]]
		}
	}
	return encoder.GetManifestEntry(), nil
}

// embedCachedTexts returns the vectors of distinct texts, and adds those that it computes to the disk cache.
func (e embedder) embedCachedTexts(ctx context.Context, encoder embed.Encoder, texts []string) ([][]float32, error) {
	directory, err := download.GetCachePath("vectors")
	if err != nil || e.resources.NoVectorCache {
		return e.embedTexts(ctx, encoder, texts)
	}
	cache := vectorcache.NewCache(directory, encoder)
	vectors := cache.LoadVectors(texts)
	var missingTexts []string
	var missingIndexes []int
	for i, text := range texts {
		if vectors[i] == nil {
			missingTexts = append(missingTexts, text)
			missingIndexes = append(missingIndexes, i)
		}
	}
	computed, err := e.embedTexts(ctx, encoder, missingTexts)
	if err != nil {
		return nil, err
	}
	cache.StoreVectors(missingTexts, computed)
	for i, index := range missingIndexes {
		vectors[index] = computed[i]
	}
	return vectors, nil
}

func (e embedder) embedTexts(ctx context.Context, encoder embed.Encoder, texts []string) ([][]float32, error) {
	const batchSize = 32
	bar := e.resources.Downloader.Progress.StartCountBar("embedding", int64(len(texts)), "texts")
	defer bar.FinishBar()
	vectors := make([][]float32, len(texts))
	return vectors, parallel.RunRange(ctx, e.workerCount, (len(texts)+batchSize-1)/batchSize, func(batchIndex int) error {
		start := batchIndex * batchSize
		embeddings, err := encoder.EmbedTexts(ctx, texts[start:min(start+batchSize, len(texts))]...)
		for i, embedding := range embeddings {
			vectors[start+i] = embedding.Vector
		}
		bar.AddProgress(len(embeddings))
		return err
	})
}
