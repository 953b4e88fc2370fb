package train

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
)

// A trainer contains one sample. Every family that is fitted on it shares its votes and vectors.
type trainer struct {
	embedder
	seed           uint64
	classes, spans levelData
	// parentGold has the gold examples whose Class is a parent's label index. classes.gold omits them.
	parentGold  []infer.GoldExample
	goldRecords []*stages.Record

	readCount, positionalIDCount int
	rejectedCount                int64
	promptNotes                  []string
	encoder                      *modelfile.Encoder // set once the class examples have vectors
	spanEncoder                  *modelfile.Encoder // set once a span model has opened it
}

// levelData is the training data of the class model or of the span model.
type levelData struct {
	isSpanLevel bool
	families    model.FamilyTable
	examples    []infer.Example
	gold        []infer.GoldExample
	phrases     []infer.PhraseSet
}

// newTrainer reads the job's sample and gold.
func newTrainer(ctx context.Context, resources *model.Resources, job Job, retainOnlyVotes bool) (*trainer, error) {
	defer job.GoldInput.Close()
	if err := requireLLM(resources, job.Task); err != nil {
		job.Input.Close()
		return nil, err
	}
	sampler := &Sampler{Seed: job.Seed, MaxRowCount: job.MaxRowCount, retainOnlyVotes: retainOnlyVotes}
	sampler.releaseStates = job.Input.Start == stages.StartAtDecode
	sink := stages.Sink(sampler)
	if job.RejectSink != nil {
		sink = stages.TeeSink{job.RejectSink, sampler}
	}
	job.Input.OutputFields = job.Task.Output.Fields
	counts, err := job.Input.ProcessRecords(ctx, job.Task.GetChainConfig(), sink)
	if err != nil {
		return nil, err
	}
	t := &trainer{
		embedder: embedder{resources: resources, task: job.Task, workerCount: job.Input.Runner.Limits.WorkerCount}, seed: job.Seed,
		classes: levelData{families: model.GetClassFamilies(job.Task.Task)}, spans: levelData{isSpanLevel: true, families: model.SpanFamilies},
		readCount: sampler.readCount, positionalIDCount: sampler.positionalIDCount, rejectedCount: counts.Rejected,
	}
	t.classes.phrases = job.Task.GetSchema().ListPhraseSets()
	t.classes.examples, t.spans.examples = sampler.listExamples(job.Task.Input.IsSentenceLevel())
	if len(t.spans.examples) == 0 {
		return nil, hint.Errorf(hint.Input, "the input has no valid record to fit on")
	}
	if job.GoldInput != nil {
		if err := t.readGold(ctx, job.GoldInput, job.GoldReader); err != nil {
			return nil, err
		}
	}
	return t, t.setPromptVotes(ctx)
}

func (t *trainer) readGold(ctx context.Context, input *stages.Input, reader *eval.GoldReader) error {
	var sink stages.MemorySink
	counts, err := reader.ProcessInput(ctx, input, t.task.GetChainConfig(), &sink)
	if err != nil {
		return err
	}
	t.rejectedCount += counts.Rejected
	t.classes.gold, t.spans.gold, err = reader.BuildExamples(sink.Records)
	for _, gold := range [][]infer.GoldExample{t.classes.gold, t.spans.gold} {
		slices.SortStableFunc(gold, func(a, b infer.GoldExample) int {
			return cmp.Or(compareExamples(&a.Example, &b.Example), a.Class-b.Class, slices.Compare(a.Classes, b.Classes))
		})
	}
	t.separateParentGold()
	t.goldRecords = stages.ListValidRecords(sink.Records)
	return err
}

// selectFamily returns the named family, or majority vote with a note if the sample is too small for it.
func (t *trainer) selectFamily(l *levelData, name string, summary *Summary) (infer.Family, error) {
	family, err := l.families.FindFamily(name)
	if err != nil || len(l.examples) >= family.MinExampleCount {
		return family, err
	}
	labels := "classes"
	if l.isSpanLevel {
		labels = "spans"
	}
	reason := fmt.Sprintf("%s requires at least %d records, and the sample has %d", name, family.MinExampleCount, len(l.examples))
	majority, err := l.families.FindFamily(model.MajorityFamily)
	if len(t.task.LFs) == 0 || model.CheckCapabilities(t.task, majority, l.isSpanLevel) != nil {
		return family, fmt.Errorf("%w: %s; majority vote cannot replace it for the %s of this task, so provide more records", infer.ErrInsufficientData, reason, labels)
	}
	summary.addNote("%s use majority vote: %s", labels, reason)
	return majority, err
}

// fitFamily fits one family and stores the model in scorer. It returns the notes for the user.
func (t *trainer) fitFamily(ctx context.Context, level *levelData, family infer.Family, settings infer.Settings, scorer *stages.Scorer) ([]string, error) {
	if err := cmp.Or(model.CheckCapabilities(t.task, family, level.isSpanLevel), t.validateSources(level, family)); err != nil {
		return nil, err
	}
	set := &infer.TrainingSet{
		Schema: t.task.GetSchema(), Settings: settings, Examples: level.examples, Gold: level.gold, Phrases: level.phrases,
		Prior: t.task.GetClassPrior(), Seed: t.seed, WorkerCount: t.workerCount,
	}
	if !level.isSpanLevel && t.task.Input.IsSentenceLevel() {
		set.Records = t.spans.examples
	}
	if t.task.Model.Encoder != task.NoEncoder {
		set.EmbedExamples, set.EmbedVocabulary = t.embedSample, t.embedVocabulary
	}
	if level.isSpanLevel && t.task.Model.UsesTokenVectors() {
		set.OpenTokenEncoders = t.openTokenEncoders
	}
	if level.gold != nil && !family.UsesGold {
		set.AddNote("%s does not use gold labels; %s does", family.Name, model.DefaultFamily)
	}
	var bar *progress.Bar
	defer func() { bar.FinishBar() }()
	set.ReportProgress = func(stepCount int) {
		if bar == nil {
			bar = t.resources.Downloader.Progress.StartCountBar("fitting "+family.Name, int64(stepCount), "steps")
		}
		bar.AddProgress(1)
	}
	if level.isSpanLevel {
		family = infer.NewLayeredFamily(family, set.Schema)
	}
	fitted, err := family.FitModel(ctx, set)
	if err != nil {
		return nil, err
	}
	if level.isSpanLevel {
		scorer.SpanModel = fitted.(infer.SpanModel)
		return set.Notes, nil
	}
	scorer.Classifier = fitted.(infer.Classifier)
	if scorer.Hierarchy != nil && family.Name != model.MajorityFamily {
		err = t.fitHierarchy(ctx, scorer, family)
	}
	return set.Notes, err
}

// embedSample embeds the class examples, gold and phrases, unless the previous family had the same encoder. It
// returns the vector length.
func (t *trainer) embedSample(ctx context.Context) (dimensions int, err error) {
	encoder, err := t.openEncoder(ctx)
	if err != nil {
		return 0, err
	}
	if t.encoder == nil || t.encoder.Identity != encoder.GetIdentity() {
		examples := listPointers(t.classes.examples)
		for _, gold := range [][]infer.GoldExample{t.classes.gold, t.parentGold} {
			for i := range gold {
				examples = append(examples, &gold[i].Example)
			}
		}
		for _, phrases := range t.classes.phrases {
			examples = append(examples, listPointers(phrases.Examples)...)
		}
		if t.encoder != nil {
			clearVectors(examples)
		}
		if t.encoder, err = t.embedExamples(ctx, examples); err != nil {
			return 0, err
		}
	}
	return t.encoder.Dimensions, nil
}
