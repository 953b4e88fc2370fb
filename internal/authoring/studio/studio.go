package studio

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/authoring/suggest"
	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/train"
)

// Paths are the files that the studio writes.
type Paths struct {
	Task  string `json:"task"`
	Gold  string `json:"gold"`
	Model string `json:"model"`
}

// A Studio is the editing session of one task. Its handler is safe for concurrent use.
type Studio struct {
	// Hints has the texts to append to the errors on the page. Set it before serving requests.
	Hints hint.Table

	resources *model.Resources
	paths     Paths

	mutex sync.Mutex
	// corpus has the votes of the last valid draft.
	corpus   *corpus.Corpus
	goldFile *goldFile
}

// NewStudio returns the studio for a corpus. It reads the gold file, if that exists.
func NewStudio(ctx context.Context, resources *model.Resources, c *corpus.Corpus, paths Paths) (*Studio, error) {
	gold, err := loadGoldFile(ctx, paths.Gold, c)
	if err != nil {
		return nil, err
	}
	return &Studio{resources: resources, paths: paths, corpus: c, goldFile: gold}, nil
}

// A draft is the task text in the editor.
type draft struct {
	Text string `json:"text"`
	// BaseText is the content of the task file when the page last read or wrote it.
	BaseText string `json:"base"`
}

// A corpusView has the page's data for the whole corpus.
type corpusView struct {
	Name     string   `json:"name"`
	Classes  []string `json:"classes"`
	Entities []string `json:"entities"`
	// LayerByEntity has the index of each entity's layer.
	LayerByEntity map[string]int `json:"layers"`
	// LineByLF has the number of the first line of each LF.
	LineByLF         map[string]int `json:"lines"`
	ModelDescription string         `json:"labels"`
	GoldCount        int            `json:"marked"`
	// HTML has the fragments of the analyze report, by name.
	HTML     map[string]string `json:"html"`
	Warnings []diagnostic      `json:"warnings"`
}

func (s *Studio) buildCorpusView(ctx context.Context) (*corpusView, error) {
	report, err := analyze.BuildReport(ctx, s.corpus, s.goldFile.gold)
	if err != nil {
		return nil, err
	}
	t := s.corpus.Task
	view := &corpusView{
		Name: t.Name, Classes: t.Classes, Entities: t.Entities, LineByLF: t.GetLFLines(),
		ModelDescription: report.DescribeModel(), GoldCount: len(s.goldFile.gold.Records), HTML: map[string]string{},
	}
	view.LayerByEntity = map[string]int{}
	for i, entity := range t.Entities {
		view.LayerByEntity[entity] = t.EntityLayers.FindLayer(i + 1)
	}
	for _, name := range []string{"summary", "table", "plots"} {
		if view.HTML[name], err = report.RenderFragment(name); err != nil {
			return nil, err
		}
	}
	_, failures := t.RunExamples(ctx)
	for _, warning := range append(failures, t.ListWarnings()...) {
		view.Warnings = append(view.Warnings, s.newDiagnostic(warning))
	}
	return view, nil
}

type openResponse struct {
	Text  string `json:"text"`
	Paths Paths  `json:"paths"`
}

func (s *Studio) openTask(context.Context, struct{}) (openResponse, error) {
	text, err := fileio.ReadText(s.paths.Task, task.MaxFileBytes)
	return openResponse{text, s.paths}, err
}

// editTask applies a draft without saving it.
func (s *Studio) editTask(ctx context.Context, request draft) (*corpusView, error) {
	if err := s.applyDraft(ctx, request.Text); err != nil {
		return nil, err
	}
	return s.buildCorpusView(ctx)
}

// applyDraft recomputes the votes with a task text. On error, the studio's state is unchanged.
func (s *Studio) applyDraft(ctx context.Context, text string) error {
	parsed, err := task.ParseTask(s.paths.Task, text)
	if err != nil {
		return err
	}
	compiled, err := s.resources.CompileTask(parsed)
	if err != nil {
		return err
	}
	derived, err := s.corpus.DeriveCorpusWithTask(ctx, compiled)
	if err != nil {
		return err
	}
	gold, err := loadGoldFile(ctx, s.paths.Gold, derived)
	if err != nil {
		return err
	}
	s.corpus = derived
	s.goldFile = gold
	return nil
}

var errTaskModified = errors.New("the task file was modified externally, so the draft was not saved")

// saveTask writes the draft verbatim, even if it is invalid, so that the user can save incomplete edits.
func (s *Studio) saveTask(ctx context.Context, request draft) (struct{}, error) {
	return struct{}{}, replaceFile(s.paths.Task, request.Text, func() error {
		current, err := s.openTask(ctx, struct{}{})
		if err == nil && current.Text != request.BaseText && current.Text != request.Text {
			return errTaskModified
		}
		return err
	})
}

// replaceFile writes a file atomically. It calls checkPrecondition immediately before the rename, and aborts on an error.
func replaceFile(path, text string, checkPrecondition func() error) error {
	file, err := fileio.CreateAtomicFile(path)
	if err != nil {
		return err
	}
	defer file.DiscardFile()
	if _, err := io.WriteString(file, text); err != nil {
		return err
	}
	if err := checkPrecondition(); err != nil {
		return err
	}
	return file.CommitFile()
}

func (s *Studio) fitDraft(ctx context.Context, text string) (*train.Result, error) {
	if err := s.applyDraft(ctx, text); err != nil {
		return nil, err
	}
	return s.corpus.FitModel(ctx, s.resources, s.goldFile.gold)
}

type fitResponse struct {
	View    *corpusView    `json:"view"`
	Summary *train.Summary `json:"summary"`
}

// fitModel fits a draft and writes the model file.
func (s *Studio) fitModel(ctx context.Context, request draft) (fitResponse, error) {
	result, err := s.fitDraft(ctx, request.Text)
	if err != nil {
		return fitResponse{}, err
	}
	if err := result.File.SaveFile(s.paths.Model); err != nil {
		return fitResponse{}, err
	}
	view, err := s.buildCorpusView(ctx)
	return fitResponse{view, result.Summary}, err
}

type suggestResponse struct {
	View        *corpusView          `json:"view"`
	Suggestions []suggest.Suggestion `json:"suggestions"`
}

// listSuggestions fits a draft without writing the model file, and returns the suggestions for it.
func (s *Studio) listSuggestions(ctx context.Context, request draft) (suggestResponse, error) {
	if _, err := s.fitDraft(ctx, request.Text); err != nil {
		return suggestResponse{}, err
	}
	view, err := s.buildCorpusView(ctx)
	return suggestResponse{view, suggest.BuildSuggestions(s.corpus, suggest.DefaultMaxPerLabel)}, err
}

type acceptRequest struct {
	Text       string             `json:"text"`
	Suggestion suggest.Suggestion `json:"suggestion"`
}

type acceptResponse struct {
	Text string `json:"text"`
	Line int    `json:"line"`
}

func (s *Studio) acceptSuggestion(_ context.Context, request acceptRequest) (acceptResponse, error) {
	text, line, err := suggest.InsertSuggestion(s.paths.Task, request.Text, request.Suggestion)
	return acceptResponse{text, line}, err
}
