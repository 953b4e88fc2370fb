package analyze

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/train"
)

// addSourceNotes reports the fit-only LFs that were not evaluated, and those with invalid values.
func (r *Report) addSourceNotes(c *corpus.Corpus) {
	var phraseLFs, promptLFs []string
	for _, lf := range c.Task.LFSet.ListFitLFs() {
		switch {
		case c.IsEvaluated(&lf):
		case lf.Prompt != "":
			promptLFs = append(promptLFs, lf.Name)
		default:
			phraseLFs = append(phraseLFs, lf.Name)
		}
	}
	if phraseLFs != nil {
		r.addNote("these similar_to LFs are evaluated at the next fit: %s", spelling.FormatList(phraseLFs))
	}
	if promptLFs != nil {
		r.addNote("these prompt LFs were not evaluated, and no text was sent to an LLM: %s", spelling.FormatList(promptLFs))
	}
	var classExamples, documents []*infer.Example
	for _, record := range c.Records {
		documents = append(documents, record.GetDocumentExample())
		for i := range record.ListClassExamples() {
			classExamples = append(classExamples, &record.ListClassExamples()[i])
		}
	}
	_, invalidNotes := train.CountInvalidValues(c.Task.LFSet, classExamples, documents)
	r.Notes = slices.Concat(r.Notes, invalidNotes, c.Notes)
}
