package label

import "strings"

// DefaultPromptRowCount is the default of Spec.MaxRows.
const DefaultPromptRowCount = 1000

// compilePrompt returns no matcher: training sends the prompt to an LLM, and passes each reply to Set.ReadFitClasses or Set.ReadQuotedSpans.
func compilePrompt(c *CompileContext, spec *Spec) (Matcher, error) {
	switch {
	case strings.TrimSpace(spec.Prompt) == "":
		return nil, newSpecError("prompt", "prompt is blank; write the question that the LLM answers about each record")
	case spec.Label != "":
		return nil, newSpecError("label", "the LLM chooses the label of a prompt LF; remove label")
	case spec.MaxRows < 0:
		return nil, newSpecError("max_rows", "max_rows is %d, expected 1 or more", spec.MaxRows)
	}
	if err := c.validateLevel(spec); err != nil {
		return nil, err
	}
	return nil, rejectExamples(spec, "prompt")
}

// isSpanPrompt reports whether a prompt LF asks for spans, which is the default in a task without classes.
func isSpanPrompt(config *Config, spec *Spec) bool {
	return spec.Level == "span" || len(config.Classes) == 0
}
