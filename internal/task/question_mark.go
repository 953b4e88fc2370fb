package task

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML allows ? in a plain scalar of a flow collection, as in {prompt: Which team?}, but version 3 of the library ends
// the scalar there. Version 4 accepts it, but rejects [re:] and {text: -}, which are valid in tasks. So the library
// parses a text in which a Unicode noncharacter replaces each ? that cannot start an explicit key.
const questionMarkPlaceholder = "\ufdd0"

// questionMarkPattern matches a ? together with the prefix, if any, after which it starts an explicit key.
var questionMarkPattern = regexp.MustCompile(`(?m)(?:^[ :-]*|[{\[,]\s*)?\?`)

// maskQuestionMarks returns text with placeholders, and a function that restores the values of a node parsed from it.
func maskQuestionMarks(text string) (maskedText string, restoreValues func(*yaml.Node)) {
	if strings.Contains(text, questionMarkPlaceholder) {
		return text, func(*yaml.Node) {}
	}
	var masked strings.Builder
	start := 0
	for _, match := range questionMarkPattern.FindAllStringIndex(text, -1) {
		if index := match[1] - 1; index == match[0] && index > 0 && text[index-1] != '\n' {
			masked.WriteString(text[start:index])
			masked.WriteString(questionMarkPlaceholder)
			start = index + 1
		}
	}
	return masked.String() + text[start:], restoreQuestionMarks
}

func restoreQuestionMarks(node *yaml.Node) {
	node.Value = strings.ReplaceAll(node.Value, questionMarkPlaceholder, "?")
	for _, child := range node.Content {
		restoreQuestionMarks(child)
	}
}
