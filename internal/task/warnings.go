package task

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/label"
)

var uppercaseClassPattern = regexp.MustCompile(`\[A-Z(0-9)?\]|\\p\{Lu\}|\[\[:upper:\]\]`)

// ListWarnings returns a warning for each LF that has an uppercase character class and is case-insensitive by default.
func (t *Task) ListWarnings() (warnings []error) {
	for i := range t.LFs {
		spec := &t.LFs[i]
		patterns := spec.Regex
		for _, test := range spec.ListTokenTests() {
			patterns += " " + test.Regex
		}
		key := fmt.Sprint("lfs.", i)
		hasExplicitCase := spec.CaseSensitive || strings.Contains(patterns, "(?-i") || t.HasKey(key+".case_sensitive")
		if uppercaseClassPattern.MatchString(patterns) && !hasExplicitCase {
			warnings = append(warnings, t.NewKeyError(key,
				"LF %q has an uppercase character class, but matching ignores case; add `case_sensitive: true` if lowercase must not match", spec.Name))
		}
	}
	return warnings
}

// ListUnvotedClassWarnings returns a warning for each class that no LF can vote for.
func (c *Compiled) ListUnvotedClassWarnings() (warnings []error) {
	if len(c.LFs) == 0 {
		return []error{c.NewKeyError("lfs", "the task has no labeling function, so fit will require gold labels; otherwise add one under lfs")}
	}
	for i, class := range c.Classes {
		if !slices.ContainsFunc(c.LFSet.ListAllLFs(), func(lf label.LF) bool { return c.canVoteForClass(&lf, i) }) {
			warnings = append(warnings, c.NewLabelError(i,
				"no LF votes for %q, so fit will require gold labels for it; otherwise add an LF, or set `default_class: %s`", class, class))
		}
	}
	return warnings
}

func (c *Compiled) canVoteForClass(lf *label.LF, class int) bool {
	if lf.IsNegative() {
		return c.GetSchema().FindImpliedClass(lf.ListClasses()) == class
	}
	return !lf.IsSpanLevel && (lf.Label == "" || slices.Contains(lf.ListClasses(), class))
}
