package label

import (
	"fmt"
	"strings"
)

func listGazetteerPaths(spec *Spec) []*string { return listElementPointers(spec.Gazetteer) }

func compileGazetteer(c *CompileContext, spec *Spec) (Matcher, error) {
	matcher, err := c.newPhraseMatcher(spec)
	if err != nil {
		return nil, err
	}
	if matcher.phrases, err = c.loadGazetteer(spec.Gazetteer, spec.CaseSensitive, spec.MinTokens); err != nil {
		return nil, newSpecError("gazetteer", "%w", err)
	}
	return &matcher, nil
}

// loadGazetteer returns the phrases in the files at paths. Calls with equal arguments return the same set.
func (c *CompileContext) loadGazetteer(paths []string, isCaseSensitive bool, minWordCount int) (*phraseSet, error) {
	cacheKey := fmt.Sprintf("%q %v %d", paths, isCaseSensitive, minWordCount)
	if cached := c.gazetteers[cacheKey]; cached != nil {
		return cached, nil
	}
	contents := make([]string, len(paths))
	lineCount := 0
	for i, path := range paths {
		var err error
		if contents[i], err = c.ReadGazetteer(path); err != nil {
			return nil, err
		}
		lineCount += strings.Count(contents[i], "\n")
	}
	phrases := c.newPhraseSet(isCaseSensitive)
	phrases.reserveSlots(lineCount)
	for _, content := range contents {
		for line := range strings.Lines(content) {
			phrases.addPhrase(strings.TrimSuffix(line, "\n"), minWordCount)
		}
	}
	phrases.flushPending()
	if phrases.entryCount == 0 && !c.AllowsUnmatchableLFs {
		return nil, fmt.Errorf("gazetteer %q has no phrase of %d or more words; expected one phrase per line", paths, max(1, minWordCount))
	}
	c.gazetteers[cacheKey] = phrases
	return phrases, nil
}
