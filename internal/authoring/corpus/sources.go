package corpus

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/train"
	"github.com/weakstream/weakstream/label"
)

// ApplySampleLFs adds the votes of the similar_to and prompt LFs, which depend on the whole sample, to the records and
// to gold. It omits the prompt LFs unless resources has an LLM.
func (c *Corpus) ApplySampleLFs(ctx context.Context, resources *model.Resources, gold Gold) (err error) {
	if err := train.SetSimilarityVotes(ctx, resources, c.Task, c.limits.WorkerCount, slices.Concat(c.Records, gold.Records)); err != nil {
		return err
	}
	c.hasSimilarityVotes = true
	if resources.LLM == nil {
		return nil
	}
	c.Notes, err = train.SetPromptVotes(ctx, resources, c.Task, c.seed, c.Records, gold.Records)
	c.hasPromptVotes = err == nil
	return err
}

// IsEvaluated reports whether the records have the votes of an LF. It is false for those that await ApplySampleLFs.
func (c *Corpus) IsEvaluated(lf *label.LF) bool {
	return (lf.Phrases == nil || c.hasSimilarityVotes) && (lf.Prompt == "" || c.hasPromptVotes)
}
