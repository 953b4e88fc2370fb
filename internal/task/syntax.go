package task

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// DecodeDocument parses text, which must have exactly one YAML document, and returns its root node.
func DecodeDocument(path, text string) (*yaml.Node, error) {
	documents, err := decodeDocuments(text)
	switch {
	case err != nil:
		syntaxErr := newSyntaxError(path, err)
		syntaxErr.Line = findSyntaxErrorLine(text, err)
		return nil, syntaxErr
	case len(documents) == 0:
		return nil, &Error{Path: path, Err: errors.New("the task is empty; expected lfs, and classes or entities")}
	case len(documents) > 1 && documents[1].Content[0].Tag != "!!null":
		return nil, &Error{Path: path, Line: documents[1].Line, Err: errors.New("unexpected second YAML document; remove the --- separator")}
	}
	return documents[0].Content[0], nil
}

// decodeDocuments returns up to the first two documents of text.
func decodeDocuments(text string) (documents []yaml.Node, err error) {
	maskedText, restoreValues := maskQuestionMarks(text)
	decoder := yaml.NewDecoder(strings.NewReader(maskedText))
	for range 2 {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		restoreValues(&document)
		documents = append(documents, document)
	}
	return documents, nil
}

// findSyntaxErrorLine returns the last line of the shortest prefix of text that has the same error. The YAML
// library reports the line on which the enclosing block starts, which can be far from the syntax error.
func findSyntaxErrorLine(text string, syntaxErr error) int {
	var lineEnds []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		lineEnds = append(lineEnds, end)
	}
	return 1 + sort.Search(len(lineEnds)-1, func(i int) bool {
		_, err := decodeDocuments(text[:lineEnds[i]])
		return err != nil && err.Error() == syntaxErr.Error()
	})
}

// isNonASCIISpace reports whether r renders as a space, or is invisible, but is ordinary text to YAML.
func isNonASCIISpace(r rune) bool {
	return r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r) || r == '\u200b' || r == '\u2060' || r == '\ufeff'
}

// findSpaceError returns the error for the first non-ASCII space of text if those spaces cause parseErr, and otherwise nil.
func findSpaceError(path, text string, parseErr error) error {
	index := strings.IndexFunc(text, isNonASCIISpace)
	if index < 0 {
		return nil
	}
	corrected := strings.Map(func(r rune) rune {
		switch {
		case !isNonASCIISpace(r):
			return r
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return -1
	}, text)
	if _, err := parseTask(path, corrected, nil); err != nil && err.Error() == parseErr.Error() {
		return nil
	}
	space, _ := utf8.DecodeRuneInString(text[index:])
	return &Error{Path: path, Line: 1 + strings.Count(text[:index], "\n"), Err: fmt.Errorf(
		"the task contains %U, a no-break or invisible space that YAML does not treat as white space; replace every such character with an ordinary space", space)}
}

// yamlErrorPattern captures the line number and the first message of a YAML library error.
var yamlErrorPattern = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s*)?(?:line (\d+): )?([^\n]*)`)

func newSyntaxError(path string, err error) *Error {
	groups := yamlErrorPattern.FindStringSubmatch(err.Error())
	if groups == nil {
		return &Error{Path: path, Err: err}
	}
	line, _ := strconv.Atoi(groups[1])
	message := groups[2]
	correctionHint := "check the indentation, and add single quotes around a value that contains : # , [ { * or ?"
	switch {
	case strings.Contains(message, "escape"), strings.Contains(message, "hexdecimal"):
		correctionHint = "a backslash inside double quotes starts a YAML escape sequence; enclose the pattern in single quotes"
	case strings.Contains(message, "tab"), strings.Contains(message, "cannot start any token"):
		correctionHint = "indent with spaces, not tabs, and add single quotes around a value that starts with @, % or `"
	case strings.Contains(message, "already defined"):
		correctionHint = "remove the duplicate key"
	}
	return &Error{Path: path, Line: line, Err: fmt.Errorf("invalid YAML (%s); %s", message, correctionHint)}
}
