// Package spelling suggests corrections for unknown names. SuggestName returns the clause to append to
// the error message; its length is bounded for any count of valid names.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// SuggestName returns a clause with the valid name that has the smallest edit distance to invalidName,
// or with the list of valid names if every distance is too large.
func SuggestName(invalidName string, validNames []string) string {
	if len(validNames) == 0 {
		return "there are none"
	}
	const maxComparedBytes = 100 // the distance takes quadratic time
	invalidName = strings.ToLower(invalidName[:min(len(invalidName), maxComparedBytes)])
	nearestName := ""
	minDistance := 2 + len(invalidName)/4
	for _, name := range validNames {
		distance := levenshtein.ComputeDistance(invalidName, strings.ToLower(name))
		if distance < minDistance || distance == minDistance && nearestName == "" && distance < len(name) {
			nearestName, minDistance = name, distance
		}
	}
	if nearestName != "" {
		return fmt.Sprintf("did you mean %q?", nearestName)
	}
	return "use one of " + FormatList(validNames)
}

// FormatList joins names with commas, and truncates a long list.
func FormatList(names []string) string {
	const maxNameCount = 24
	if len(names) > maxNameCount {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNameCount], ", "), len(names)-maxNameCount)
	}
	return strings.Join(names, ", ")
}
