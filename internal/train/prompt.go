package train

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/llm"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// requireLLM returns an error if the task has a prompt LF and no LLM is configured.
func requireLLM(resources *model.Resources, t *task.Compiled) error {
	index := slices.IndexFunc(t.LFs, func(spec label.Spec) bool { return spec.Prompt != "" })
	if index < 0 || resources.LLM != nil {
		return nil
	}
	return t.NewKeyError(fmt.Sprintf("lfs.%d.prompt", index), "%w", hint.Errorf(hint.LLMMissing, "LF %q has a prompt, and no LLM is configured", t.LFs[index].Name))
}

// SetPromptVotes replaces the votes of the prompt LFs on records, from the replies of resources.LLM. It samples the
// records as fitting does, and copies each reply to the otherRecords with the same text. It returns notes for the user.
func SetPromptVotes(ctx context.Context, resources *model.Resources, t *task.Compiled, seed uint64, records, otherRecords []*stages.Record) ([]string, error) {
	p := prompter{resources: resources, task: t, seed: seed, otherRecords: otherRecords}
	return p.setVotes(ctx, listClassExamples(records), listDocuments(records))
}

func listDocuments(records []*stages.Record) []*infer.Example {
	documents := make([]*infer.Example, len(records))
	for i, record := range records {
		documents[i] = record.GetDocumentExample()
	}
	return documents
}

// setPromptVotes adds the votes of the prompt LFs to the sample.
func (t *trainer) setPromptVotes(ctx context.Context) (err error) {
	if t.resources.LLM != nil {
		p := prompter{resources: t.resources, task: t.task, seed: t.seed}
		t.promptNotes, err = p.setVotes(ctx, listPointers(t.classes.examples), listPointers(t.spans.examples))
	}
	return err
}

// A prompter sends a sample of examples to the LLM.
type prompter struct {
	resources *model.Resources
	task      *task.Compiled
	seed      uint64
	// otherRecords receive the replies to their texts, but are not sampled.
	otherRecords []*stages.Record
}

func (p prompter) setVotes(ctx context.Context, classExamples, documents []*infer.Example) (notes []string, err error) {
	for lfIndex, lf := range p.task.LFSet.ListFitLFs() {
		if lf.Prompt == "" {
			continue
		}
		examples, otherExamples := classExamples, listClassExamples(p.otherRecords)
		if lf.IsSpanLevel {
			examples, otherExamples = documents, listDocuments(p.otherRecords)
		}
		rejectedCount, err := p.setLFVotes(ctx, lfIndex, examples, otherExamples)
		if err != nil {
			return nil, fmt.Errorf("LF %q: %w", lf.Name, err)
		}
		if rejectedCount > 0 {
			notes = append(notes, fmt.Sprintf("LF %q abstains on %d texts that the LLM rejected, possibly for their length", lf.Name, rejectedCount))
		}
	}
	return notes, nil
}

func (p prompter) setLFVotes(ctx context.Context, lfIndex int, examples, otherExamples []*infer.Example) (rejectedCount int, err error) {
	format, err := newPromptFormat(p.task, lfIndex)
	if err != nil {
		return 0, err
	}
	examplesByData := map[string][]*infer.Example{}
	for i, example := range slices.Concat(examples, otherExamples) {
		example.Fit = example.Fit.RemoveLF(lfIndex)
		data := format.formatData(example)
		if i < len(examples) && strings.TrimSpace(example.Text) != "" || examplesByData[data] != nil {
			examplesByData[data] = append(examplesByData[data], example)
		}
	}
	var requests []llm.Request
	for _, data := range p.sampleTexts(slices.Collect(maps.Keys(examplesByData)), format.lf.MaxRowCount) {
		requests = append(requests, llm.Request{Instructions: format.instructions, Data: data, Schema: format.schema})
	}
	bar := p.resources.Downloader.Progress.StartCountBar("prompting "+format.lf.Name, int64(len(requests)), "texts")
	defer bar.FinishBar()
	replies, err := p.resources.LLM.CompleteRequests(ctx, requests, bar)
	if err != nil {
		return 0, err
	}
	for i, reply := range replies {
		if reply.IsRejected {
			rejectedCount++
			continue
		}
		for _, example := range examplesByData[requests[i].Data] {
			example.Fit = label.MergeFitVotes(example.Fit, format.readReply(reply.Content, example))
		}
	}
	return rejectedCount, nil
}

// sampleTexts returns the maxCount distinct texts with the lowest seeded hashes. A larger maxCount or input retains
// most of the sample, so its replies are in the cache.
func (p prompter) sampleTexts(texts []string, maxCount int) []string {
	priorities := make(map[string]uint64, len(texts))
	for _, text := range texts {
		hash := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, p.seed), text...))
		priorities[text] = binary.BigEndian.Uint64(hash[:])
	}
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(cmp.Compare(priorities[a], priorities[b]), strings.Compare(a, b)) })
	return texts[:min(maxCount, len(texts))]
}
