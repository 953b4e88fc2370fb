package label

import "strings"

// compileSimilarTo returns no matcher: the votes depend on the embeddings of the whole sample, so the model computes them.
func compileSimilarTo(c *CompileContext, spec *Spec) (Matcher, error) {
	if c.findSpanLabel(spec.Label) >= 0 {
		return nil, newSpecError("label", "similar_to compares entire texts, so label %q must be a class, not an entity", spec.Label)
	}
	if len(spec.SimilarTo) == 0 {
		return nil, newSpecError("similar_to", "similar_to is empty; list at least one phrase")
	}
	for i, phrase := range spec.SimilarTo {
		if strings.TrimSpace(phrase) == "" {
			return nil, newSpecError("similar_to", "phrase %d of similar_to is blank; remove it", i+1)
		}
	}
	return nil, rejectExamples(spec, "similar_to")
}

// rejectExamples returns an error if an LF has examples although its kind cannot vote on a single record.
func rejectExamples(spec *Spec, kindKey string) error {
	if spec.Examples != nil {
		return newSpecError("examples", "examples cannot be checked for %s, which votes only during fitting; remove examples", kindKey)
	}
	return nil
}
