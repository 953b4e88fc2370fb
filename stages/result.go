package stages

import "slices"

// A Result contains the labels of one record. docs/output.md describes its JSON form.
type Result struct {
	ID, Text string
	// Classification is set if the task has classes and labels entire records.
	Classification
	Sentences []Sentence
	Spans     []Span
	// Tokens is set if the task enables output.marginals.
	Tokens []Token
	// Truncated is set if the text exceeded the encoder's maximum length.
	Truncated bool
}

// ListClassifications returns the record's classification, or those of its sentences.
func (r *Result) ListClassifications() (classifications []*Classification) {
	if r.Status != "" {
		return []*Classification{&r.Classification}
	}
	for i := range r.Sentences {
		classifications = append(classifications, &r.Sentences[i].Classification)
	}
	return classifications
}

// ListLabels returns the distinct classes of the record or of its sentences. It is empty for an unlabeled record.
func (r *Result) ListLabels() (labels []string) {
	for _, classification := range r.ListClassifications() {
		for _, name := range classification.ListLabels() {
			if !slices.Contains(labels, name) {
				labels = append(labels, name)
			}
		}
	}
	return labels
}

// A Status is Labeled, or the reason why there is no label.
type Status string

// The statuses. A record is assigned the first of the last four that applies.
const (
	Labeled       Status = "labeled"
	Unrelated     Status = "unrelated"
	NoVotes       Status = "no_votes"
	Tie           Status = "tie"
	LowConfidence Status = "low_confidence"
)

// A Classification is the class of a record or sentence.
type Classification struct {
	Label string // empty unless Status is Labeled, and in a multi-label task
	// Labels replaces Label in a multi-label task, where it is never nil. It is in the order of the task's classes.
	Labels []string
	// Confidence is the maximum probability. In a multi-label task it is that of the least certain decision for or against a class.
	Confidence float64
	Status     Status
	// Probs is in the order of the task's classes. With output.top_k it has only the most probable ones, in descending order.
	Probs []Prob
	Votes []NamedVote
	// ParentProbs and Parent are set in a task with a class hierarchy. Parent can be set without Label, and is otherwise
	// its parent. Parents replaces it as Labels replaces Label.
	ParentProbs []Prob
	Parent      string
	Parents     []string
	// Triaged is set if the class was predicted without the encoder.
	Triaged bool
	// Likelihoods is set if the task enables output.likelihoods.
	Likelihoods []Likelihood

	probabilities []float64
}

// ListLabels returns the assigned classes. It is empty unless Status is Labeled.
func (c *Classification) ListLabels() []string {
	return listNames(c.Label, c.Labels)
}

// ListParents returns the assigned parents.
func (c *Classification) ListParents() []string { return listNames(c.Parent, c.Parents) }

func listNames(name string, names []string) []string {
	if name == "" {
		return names
	}
	return []string{name}
}

// GetProbability returns the probability of the class with this index in the task, even if output.top_k omits it from Probs.
func (c *Classification) GetProbability(class int) float64 {
	return roundDecimal(c.probabilities[class])
}

// A Prob is a label's probability, rounded to six decimals.
type Prob struct {
	Label string
	P     float64
}

// A NamedVote is an LF's vote for a class or parent. The votes of an LF with several labels are consecutive.
type NamedVote struct{ LF, Label string }

// A Likelihood is the density of a text under the distribution of the texts that an LF matches.
type Likelihood struct {
	LF         string
	LogDensity float64
	// Posterior is P(LF | x), or nil if the model does not estimate it.
	Posterior *float64
}

// A Sentence is a classified part of the text. Offsets are in the task's unit, here and below.
type Sentence struct {
	Start, End int
	Text       string
	Classification
}

// A Span is an entity in the text.
type Span struct {
	Start, End  int
	Text, Label string
	Confidence  float64
	Votes       []string // the LFs that voted for this label on any of its tokens
}

// A Token is one token with the probability of O and of each entity.
type Token struct {
	Start, End int
	Text       string
	Probs      []Prob
}
