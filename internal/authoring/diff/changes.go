package diff

import (
	"slices"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// noLabel is the placeholder for an absent label or span.
	noLabel = "(none)"
	// modelCause is the cause of a change for which all votes are equal.
	modelCause = "(model)"
)

// Changes has the changes of class labels, or of spans, by descending count. One change can be attributed to several LFs.
type Changes struct {
	Count       int           `json:"changed"`
	Transitions []*Transition `json:"transitions"`
	LFs         []*Cause      `json:"lfs"`
}

// A Transition counts the changes from one label to another. For spans, equal labels mean that a boundary changed.
type Transition struct {
	From     string    `json:"from"`
	To       string    `json:"to"`
	Count    int       `json:"count"`
	Examples []Example `json:"examples"`
}

// An Example is one change, with the LFs whose votes on it differ.
type Example struct {
	corpus.Excerpt
	LFs []string `json:"lfs"`
}

// A Cause counts the changes on which one LF's votes differ.
type Cause struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// An annotation is a vote, an assigned class or a predicted span. It has names and byte offsets, which are comparable across
// tasks, unlike indexes and output offsets.
type annotation struct {
	lfName, label string
	byteRange     tokenize.Range
}

func (c *Changes) compareClasses(oldSide, newSide side, maxExampleCount int) {
	oldResults, newResults := oldSide.record.Result.ListClassifications(), newSide.record.Result.ListClassifications()
	for i := range max(len(oldResults), len(newResults)) {
		oldLabels, oldVotes := getLabelsAndVotes(oldResults, i)
		newLabels, newVotes := getLabelsAndVotes(newResults, i)
		removed, added := subtractAnnotations(oldLabels, newLabels), subtractAnnotations(newLabels, oldLabels)
		if len(removed)+len(added) == 0 {
			continue
		}
		var byteRange tokenize.Range
		if newSide.corpus.Task.Input.IsSentenceLevel() {
			byteRange = newSide.record.Input.Doc.Sentences()[i].Range
		}
		example := Example{corpus.NewExcerpt(newSide.record, byteRange), listCauses(oldVotes, newVotes)}
		if len(removed) == 1 && len(added) == 1 {
			c.addChange(removed[0].label, added[0].label, example, maxExampleCount)
			continue
		}
		for _, from := range removed {
			c.addChange(from.label, noLabel, example, maxExampleCount)
		}
		for _, to := range added {
			c.addChange(noLabel, to.label, example, maxExampleCount)
		}
	}
}

// getLabelsAndVotes returns the assigned classes or, without any, the assigned parents.
func getLabelsAndVotes(results []*stages.Classification, index int) (labels, votes []annotation) {
	if index >= len(results) {
		return nil, nil
	}
	for _, vote := range results[index].Votes {
		votes = append(votes, annotation{lfName: vote.LF, label: vote.Label})
	}
	names := results[index].ListLabels()
	if len(names) == 0 {
		names = results[index].ListParents()
	}
	for _, name := range names {
		labels = append(labels, annotation{label: name})
	}
	return labels, votes
}

// compareSpans pairs each removed span with the first added span that overlaps it.
func (c *Changes) compareSpans(oldSide, newSide side, maxExampleCount int) {
	addSpanChange := func(from, to string, byteRange tokenize.Range) {
		causes := listCauses(oldSide.listSpanVotes(byteRange), newSide.listSpanVotes(byteRange))
		c.addChange(from, to, Example{corpus.NewExcerpt(newSide.record, byteRange), causes}, maxExampleCount)
	}
	oldSpans, newSpans := oldSide.listSpans(), newSide.listSpans()
	addedSpans := subtractAnnotations(newSpans, oldSpans)
	for _, removed := range subtractAnnotations(oldSpans, newSpans) {
		i := slices.IndexFunc(addedSpans, func(added annotation) bool { return corpus.HasOverlap(added.byteRange, removed.byteRange) })
		if i < 0 {
			addSpanChange(removed.label, noLabel, removed.byteRange)
			continue
		}
		added := addedSpans[i]
		union := tokenize.Range{Start: min(removed.byteRange.Start, added.byteRange.Start), End: max(removed.byteRange.End, added.byteRange.End)}
		addSpanChange(removed.label, added.label, union)
		addedSpans = slices.Delete(addedSpans, i, i+1)
	}
	for _, added := range addedSpans {
		addSpanChange(noLabel, added.label, added.byteRange)
	}
}

func (s side) listSpans() (spans []annotation) {
	for _, span := range s.record.Result.Spans {
		spans = append(spans, annotation{label: span.Label, byteRange: corpus.GetSpanRange(s.corpus.Task, s.record, span)})
	}
	return spans
}

// listSpanVotes returns the span votes that overlap byteRange.
func (s side) listSpanVotes(byteRange tokenize.Range) (votes []annotation) {
	lfs := s.corpus.Task.LFSet.ListAllLFs()
	for _, match := range corpus.ListMatches(s.corpus.Task, s.record) {
		if lfs[match.LF].IsSpanLevel && corpus.HasOverlap(match.Range, byteRange) {
			votes = append(votes, annotation{lfName: lfs[match.LF].Name, label: match.Label, byteRange: match.Range})
		}
	}
	return votes
}

func subtractAnnotations(annotations, excluded []annotation) []annotation {
	return slices.DeleteFunc(slices.Clone(annotations), func(a annotation) bool { return slices.Contains(excluded, a) })
}

// listCauses returns the sorted names of the LFs whose votes differ, or modelCause if there are none.
func listCauses(oldVotes, newVotes []annotation) (names []string) {
	for _, vote := range slices.Concat(subtractAnnotations(oldVotes, newVotes), subtractAnnotations(newVotes, oldVotes)) {
		names = append(names, vote.lfName)
	}
	if names == nil {
		return []string{modelCause}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Changes) addChange(from, to string, example Example, maxExampleCount int) {
	c.Count++
	i := slices.IndexFunc(c.Transitions, func(transition *Transition) bool { return transition.From == from && transition.To == to })
	if i < 0 {
		i = len(c.Transitions)
		c.Transitions = append(c.Transitions, &Transition{From: from, To: to})
	}
	transition := c.Transitions[i]
	transition.Count++
	if len(transition.Examples) < maxExampleCount {
		transition.Examples = append(transition.Examples, example)
	}
	for _, name := range example.LFs {
		j := slices.IndexFunc(c.LFs, func(cause *Cause) bool { return cause.Name == name })
		if j < 0 {
			j = len(c.LFs)
			c.LFs = append(c.LFs, &Cause{Name: name})
		}
		c.LFs[j].Count++
	}
}

func (c *Changes) sortChangesByCount() {
	slices.SortStableFunc(c.Transitions, func(a, b *Transition) int { return b.Count - a.Count })
	slices.SortStableFunc(c.LFs, func(a, b *Cause) int { return b.Count - a.Count })
}
