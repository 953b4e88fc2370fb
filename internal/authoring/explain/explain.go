// Package explain attributes a record's labels to votes, words and the other inputs of the model.
//
// Start with BuildExplanation. A score is the margin of a label over the next most probable label, and
// the weights of its parts sum to it.
package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// An Explanation covers one record. The embedded attribution or Sentences is set if the task has classes, and
// Tokens if it has entities.
type Explanation struct {
	*Attribution
	// Labels is set in a multi-label task, and starts with the embedded attribution. Sentences then has several entries per sentence.
	Labels    []*Attribution `json:"labels,omitempty"`
	Sentences []*Attribution `json:"sentences,omitempty"`
	Tokens    []*Attribution `json:"tokens,omitempty"`
}

// An Attribution is the label of a record, sentence or token, with the decomposition of its score.
type Attribution struct {
	Text string `json:"text,omitempty"` // of a sentence or token
	// Layer is the entity layer of a token, if the task has several.
	Layer string `json:"layer,omitempty"`
	// Label is the most probable label, even if Status is an abstention.
	Label string `json:"label"`
	// SecondLabel is the next most probable label or, in a multi-label task, "not LABEL".
	SecondLabel string        `json:"against"`
	Status      stages.Status `json:"status,omitempty"`
	Confidence  float64       `json:"confidence"`
	Parent      string        `json:"parent,omitempty"`
	IsTriaged   bool          `json:"triaged,omitzero"`
	// Score is the log ratio of the two labels' probabilities if Scale is "log-odds", and their difference if it is "probability".
	Score float64 `json:"score"`
	Scale string  `json:"scale"`
	Parts []Part  `json:"parts"`
}

// A Part is one term of a score. A positive weight favors the predicted label.
type Part struct {
	Kind infer.ContributionKind `json:"kind"`
	// Name is the LF's name, the words, or a description.
	Name    string   `json:"name,omitempty"`
	Label   string   `json:"label,omitempty"` // that the LF votes for
	Matches []string `json:"matches,omitempty"`
	Weight  float64  `json:"weight"`
}

// BuildExplanation explains a record that scorer has scored.
func BuildExplanation(t *task.Compiled, scorer *stages.Scorer, record *stages.Record) *Explanation {
	explanation := &Explanation{}
	matches := corpus.ListMatches(t, record)
	for i, result := range record.Result.ListClassifications() {
		example := &record.ListClassExamples()[i]
		attributions := explainClasses(scorer, example, result)
		for _, attribution := range attributions {
			for _, match := range matches {
				if lf := &t.LFSet.ListAllLFs()[match.LF]; !lf.IsSpanLevel && !lf.IsFitOnly && match.UnitIndex == i && isRelevantMatch(t, match, attribution.Label) {
					attribution.addMatch(lf.Name, match.Label, record.GetOutputText(match.Range))
				}
			}
			attribution.redactWords(record.Redaction)
			if t.Input.IsSentenceLevel() {
				attribution.Text = record.Result.Sentences[i].Text
			}
		}
		switch {
		case t.Input.IsSentenceLevel():
			explanation.Sentences = append(explanation.Sentences, attributions...)
		case t.IsMultiLabel:
			explanation.Attribution, explanation.Labels = attributions[0], attributions
		default:
			explanation.Attribution = attributions[0]
		}
	}
	if scorer.SpanModel != nil {
		explanation.Tokens = explainTokens(scorer, record.State)
	}
	return explanation
}

// A prediction is a model's output for one record, sentence or token.
type prediction struct {
	labelIndex    int
	probabilities []float64
	contributions []infer.Contribution
	// isProbabilityScale is set if the contributions sum to probabilities, and not to logits.
	isProbabilityScale bool
}

// explainAuthoritativeVotes attributes an equal part of the probability to each vote.
func explainAuthoritativeVotes(votes []label.Vote, labelCount int) prediction {
	predicted := prediction{probabilities: make([]float64, labelCount), isProbabilityScale: true}
	for _, vote := range votes {
		scores := make([]float64, labelCount)
		scores[vote.Class] = 1 / float64(len(votes))
		floats.Add(predicted.probabilities, scores)
		predicted.contributions = append(predicted.contributions, infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: scores})
	}
	predicted.labelIndex = floats.MaxIdx(predicted.probabilities)
	return predicted
}

// newAttribution decomposes a prediction's score. If there are no contributions, one part of kind model has the whole score.
func newAttribution(lfs []label.LF, labels []string, predicted prediction) *Attribution {
	const minWeight = 1e-9 // smaller weights are rounding errors
	otherProbabilities := slices.Clone(predicted.probabilities)
	otherProbabilities[predicted.labelIndex] = -1
	first, second := predicted.labelIndex, floats.MaxIdx(otherProbabilities)
	p, q := predicted.probabilities[first], predicted.probabilities[second]
	attribution := &Attribution{Label: labels[first], SecondLabel: labels[second], Confidence: p, Score: p - q, Scale: "probability", Parts: []Part{}}
	if !predicted.isProbabilityScale {
		attribution.Scale = "log-odds"
		attribution.Score = math.Log(max(p, math.SmallestNonzeroFloat64)) - math.Log(max(q, math.SmallestNonzeroFloat64))
	}
	if predicted.contributions == nil && attribution.Score != 0 {
		attribution.Parts = append(attribution.Parts, Part{Kind: infer.ModelContribution, Weight: attribution.Score})
	}
	for _, contribution := range predicted.contributions {
		name := contribution.Text
		weight := contribution.Scores[first] - contribution.Scores[second]
		if contribution.Kind == infer.VoteContribution {
			name = lfs[contribution.LF].Name
		} else if math.Abs(weight) < minWeight {
			continue
		}
		attribution.getOrAddPart(contribution.Kind, name).Weight += weight
	}
	attribution.sortParts()
	attribution.mergeExcessWords()
	return attribution
}

func (a *Attribution) getOrAddPart(kind infer.ContributionKind, name string) *Part {
	i := slices.IndexFunc(a.Parts, func(part Part) bool { return part.Kind == kind && part.Name == name })
	if i < 0 {
		i = len(a.Parts)
		a.Parts = append(a.Parts, Part{Kind: kind, Name: name})
	}
	return &a.Parts[i]
}

func (a *Attribution) addMatch(lfName, labelName, text string) {
	part := a.getOrAddPart(infer.VoteContribution, lfName)
	part.Label = labelName
	if text != "" && !slices.Contains(part.Matches, text) {
		part.Matches = append(part.Matches, text)
	}
}

// sortParts orders the votes first, and the other parts by descending absolute weight.
func (a *Attribution) sortParts() {
	getSortKey := func(part Part) float64 {
		if part.Kind == infer.VoteContribution {
			return math.Inf(1)
		}
		return math.Abs(part.Weight)
	}
	slices.SortStableFunc(a.Parts, func(x, y Part) int { return cmp.Compare(getSortKey(y), getSortKey(x)) })
}

// excessWordsSuffix ends the name of the part that mergeExcessWords adds.
const excessWordsSuffix = " more)"

// mergeExcessWords replaces the word parts after the first maxWordCount with their sum. The parts must be sorted.
func (a *Attribution) mergeExcessWords() {
	const maxWordCount = 8
	var wordCount int
	var excessWeight float64
	retained := a.Parts[:0]
	for _, part := range a.Parts {
		if part.Kind == infer.WordContribution {
			wordCount++
			if wordCount > maxWordCount {
				excessWeight += part.Weight
				continue
			}
		}
		retained = append(retained, part)
	}
	if wordCount > maxWordCount {
		retained = append(retained, Part{Kind: infer.WordContribution, Name: fmt.Sprintf("(%d"+excessWordsSuffix, wordCount-maxWordCount), Weight: excessWeight})
	}
	a.Parts = retained
}
