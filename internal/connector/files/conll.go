package files

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/stages"
)

type conllReader struct {
	*fileReader
	// isIndexed is set if the first column numbers the tokens. The first sentence with a token determines it.
	isIndexed, isLayoutKnown bool
	entitiesByTag            map[string]string
}

// readCoNLL reads one token per line, with a blank line after each sentence. The first column is the token,
// unless it is an index, and the last is its gold tag. With three or more columns, the second is its POS tag.
func readCoNLL(file *fileReader) error {
	reader := &conllReader{fileReader: file, entitiesByTag: map[string]string{}}
	for _, entity := range file.EntityNames {
		if tag := strings.Join(strings.Fields(entity), "_"); !slices.Contains(file.EntityNames, tag) {
			reader.entitiesByTag[tag] = entity
		}
	}
	var sentence []sourceLine
	byteCount := 0
	for {
		line, err := reader.readLine()
		isEOF := errors.Is(err, io.EOF)
		if err != nil && !isEOF {
			return err
		}
		switch {
		case line.isBlank(), bytes.HasPrefix(line.text, []byte("-DOCSTART-")):
			if byteCount > reader.MaxRecordBytes {
				reader.emitFault(sourceLine{number: sentence[0].number}, stages.NewTooLargeFault(reader.MaxRecordBytes))
			} else {
				reader.emitSentence(sentence)
			}
			sentence = sentence[:0]
			byteCount = 0
		case line.isTooLong:
			sentence = append(sentence, line)
			byteCount = reader.MaxRecordBytes + 1
		case byteCount <= reader.MaxRecordBytes:
			sentence = append(sentence, line)
			byteCount += len(line.text) + 1
		}
		if isEOF {
			return nil
		}
	}
}

// A conllRow is a line of a sentence and its columns.
type conllRow struct {
	sourceLine
	columns []string
}

// splitColumns splits at tabs if the line has one between two columns, so that a token may contain spaces.
func splitColumns(line string) []string {
	separator := " "
	if strings.Contains(strings.Trim(line, " \t"), "\t") {
		separator = "\t"
	}
	var columns []string
	for column := range strings.SplitSeq(line, separator) {
		if column = strings.Trim(column, " \t"); column != "" {
			columns = append(columns, column)
		}
	}
	return columns
}

var (
	bioTagPattern = regexp.MustCompile(`^(O|[BIESLU]-.+)$`)
	// anyTagPattern also matches tags without a prefix, such as PER, and tag indexes.
	anyTagPattern = regexp.MustCompile(`^([BIESLU]-.+|\P{Ll}+)$`)
	// An index is a number, a CoNLL-U range such as 1-2, or a CoNLL-U empty node such as 8.1.
	indexPattern = regexp.MustCompile(`^\d+([-.]\d+)?$`)
)

// listTokenRows removes comments. A line that starts with # is a token, such as a hashtag, if it has the
// sentence's column count and does not read as a comment before the first token.
func listTokenRows(sentence []sourceLine) (rows []conllRow) {
	var reference []string // the first line that cannot be a comment
	for _, line := range sentence {
		if line.text[0] != '#' {
			reference = splitColumns(string(line.text))
			break
		}
	}
	for _, line := range sentence {
		columns := splitColumns(string(line.text))
		if line.text[0] == '#' {
			lastColumn := columns[len(columns)-1]
			hasTag := bioTagPattern.MatchString(lastColumn) || len(columns) == 1 && reference == nil && len(lastColumn) > 1
			if reference != nil && !bioTagPattern.MatchString(reference[len(reference)-1]) {
				hasTag = len(columns) == 1 || columns[0] != "#" || anyTagPattern.MatchString(lastColumn)
			}
			isComplete := reference == nil || len(columns) == len(reference)
			isToken := isComplete && hasTag && !slices.Contains(columns[1:], "=")
			// Inside a sentence, an incomplete line with a hashtag is an error instead of a comment.
			if rows == nil && !isToken || !isComplete && columns[0] == "#" {
				continue
			}
		}
		rows = append(rows, conllRow{line, columns})
	}
	return rows
}

// hasIndexColumn distinguishes token indexes from a sentence of numbers, whose second column is a tag.
func hasIndexColumn(rows []conllRow) bool {
	isTaggedNumber := func(row conllRow) bool {
		return bioTagPattern.MatchString(row.columns[1]) || slices.Contains([]string{"CD", "LS", "NUM"}, row.columns[1])
	}
	firstIndex, _, _ := strings.Cut(rows[0].columns[0], "-")
	return len(rows[0].columns) > 1 && (firstIndex == "0" || firstIndex == "1") &&
		!slices.ContainsFunc(rows, func(row conllRow) bool { return !indexPattern.MatchString(row.columns[0]) }) &&
		slices.ContainsFunc(rows, func(row conllRow) bool { return !isTaggedNumber(row) })
}

func (r *conllReader) validateRows(rows []conllRow) *stages.Fault {
	for _, row := range rows {
		if len(row.columns) != len(rows[0].columns) {
			return stages.NewFault(stages.ReasonUndecodable,
				"line %d has %d columns, expected %d (the column count of the sentence's first token); if a token contains a space, separate the columns with tabs",
				row.number, len(row.columns), len(rows[0].columns))
		}
		if r.isIndexed && (len(row.columns) < 2 || !indexPattern.MatchString(row.columns[0])) {
			return stages.NewFault(stages.ReasonUndecodable, "line %d does not start with an index and a token, as the lines of the first sentence do", row.number)
		}
	}
	return nil
}

func (r *conllReader) emitSentence(sentence []sourceLine) {
	rows := listTokenRows(sentence)
	if rows == nil {
		return
	}
	if fault := r.validateRows(rows); fault != nil {
		joinedLines := sourceLine{number: rows[0].number}
		for _, line := range sentence {
			joinedLines.text = append(append(joinedLines.text, line.text...), '\n')
		}
		r.emitFault(joinedLines, fault)
		return
	}
	if !r.isLayoutKnown {
		r.isIndexed = hasIndexColumn(rows)
		r.isLayoutKnown = true
	}
	var words, posTags, goldTags []string
	for _, row := range rows {
		word, posTag, goldTag := r.selectColumns(row.columns)
		if word != "" {
			words = append(words, word)
			posTags = append(posTags, posTag)
			goldTags = append(goldTags, r.restoreEntityName(goldTag))
		}
	}
	record := appendString(appendKey(nil, r.FieldPaths.Text[0]), strings.Join(words, " "))
	record = appendStringsMember(record, cmp.Or(r.FieldPaths.Tokens, "tokens"), words)
	record = appendStringsMember(record, cmp.Or(r.FieldPaths.POS, "pos"), fillMissingTags(posTags, "_"))
	record = appendStringsMember(record, "tags", fillMissingTags(goldTags, "O"))
	r.emitRecord(rows[0].number, append(record, '}'))
}

// selectColumns returns "" for a column that the row does not have, and for the word of a row that is not a token.
func (r *conllReader) selectColumns(columns []string) (word, posTag, goldTag string) {
	const conllUColumnCount = 10
	if r.isIndexed && len(columns) >= conllUColumnCount {
		return selectCoNLLUColumns(columns)
	}
	if r.isIndexed {
		columns = columns[1:]
		if len(columns) > 1 && bioTagPattern.MatchString(columns[1]) { // GermEval and UNER have further columns after the tag
			return columns[0], "", columns[1]
		}
	}
	if len(columns) >= 3 {
		posTag = columns[1]
	}
	if len(columns) >= 2 {
		goldTag = columns[len(columns)-1]
	}
	return columns[0], posTag, goldTag
}

// selectCoNLLUColumns prefers XPOS, which has Penn Treebank tags for English, to UPOS. The gold tag is the
// last column, or one of its attributes, as in SpaceAfter=No|NER=B-ORG.
func selectCoNLLUColumns(columns []string) (word, posTag, goldTag string) {
	if strings.ContainsAny(columns[0], "-.") {
		return "", "", ""
	}
	if posTag = columns[4]; posTag == "_" {
		posTag = columns[3]
	}
	for attribute := range strings.SplitSeq(columns[len(columns)-1], "|") {
		key, value, hasKey := strings.Cut(attribute, "=")
		if !hasKey && bioTagPattern.MatchString(attribute) {
			goldTag = attribute
		} else if slices.Contains([]string{"ner", "ne", "name"}, strings.ToLower(key)) && bioTagPattern.MatchString(value) {
			goldTag = value
		}
	}
	return columns[1], posTag, goldTag
}

// fillMissingTags returns nil if all tags are missing.
func fillMissingTags(tags []string, defaultTag string) []string {
	if !slices.ContainsFunc(tags, isNonBlank) {
		return nil
	}
	for i, tag := range tags {
		tags[i] = cmp.Or(tag, defaultTag)
	}
	return tags
}

func (r *conllReader) restoreEntityName(tag string) string {
	if prefix, name, _ := strings.Cut(tag, "-"); r.entitiesByTag[name] != "" {
		return prefix + "-" + r.entitiesByTag[name]
	}
	return cmp.Or(r.entitiesByTag[tag], tag)
}
