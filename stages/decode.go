package stages

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// DefaultMaxRecordBytes is the default of Decoding.MaxRecordBytes.
const DefaultMaxRecordBytes = 1 << 20

// FieldPaths locate the parts of a JSON record. Tokens, POS and Pair may be empty.
type FieldPaths struct {
	Text        []string
	ID          string
	Tokens, POS string
	Pair        []string
}

// Decoding contains the settings for decoding the values of one source.
type Decoding struct {
	// Decoder defaults to JSONDecoder.
	Decoder        Decoder
	MaxRecordBytes int
}

// DecodeContent decodes a record's value, without its byte-order mark.
func (d Decoding) DecodeContent(ctx context.Context, record *Record) (Content, error) {
	decoder := d.Decoder
	if record.IsPlainText {
		decoder = TextDecoder{}
	} else if decoder == nil {
		decoder = JSONDecoder{}
	}
	if messageDecoder, ok := decoder.(MessageDecoder); ok {
		return messageDecoder.DecodeMessage(ctx, record)
	}
	return decoder.DecodeValue(ctx, bytes.TrimPrefix(record.Value, []byte("\ufeff")))
}

// NewTooLargeFault returns the fault of a record that is larger than maxBytes.
func NewTooLargeFault(maxBytes int) *Fault {
	fault := NewFault(ReasonTooLarge, "the record exceeds the limit of %d bytes; split it, or raise the limit", maxBytes)
	fault.Stage = "decode"
	return fault.SetHint(hint.MaxRecordBytes)
}

type recordDecoder struct {
	Decoding
	analyzer                    *tokenize.Analyzer
	where                       *label.Predicate
	textPaths, pairPaths        []jsonpath.Path
	idPath, tokensPath, posPath jsonpath.Path
}

func compilePaths(names []string) (paths []jsonpath.Path) {
	for _, name := range names {
		paths = append(paths, jsonpath.NewPath(name))
	}
	return paths
}

// newDecodeStage returns the stage that extracts a record's id, text, and any tokens and mentions.
func newDecodeStage(analyzer *tokenize.Analyzer, fieldPaths FieldPaths, decoding Decoding, where *label.Predicate) Stage {
	decoding.MaxRecordBytes = cmp.Or(decoding.MaxRecordBytes, DefaultMaxRecordBytes)
	decoder := &recordDecoder{
		Decoding:   decoding,
		analyzer:   analyzer,
		where:      where,
		textPaths:  compilePaths(fieldPaths.Text),
		pairPaths:  compilePaths(fieldPaths.Pair),
		idPath:     jsonpath.NewPath(fieldPaths.ID),
		tokensPath: jsonpath.NewPath(fieldPaths.Tokens),
		posPath:    jsonpath.NewPath(fieldPaths.POS),
	}
	return NewRecordStage("decode", decoder.decodeRecord)
}

func (d *recordDecoder) decodeRecord(ctx context.Context, record *Record) error {
	if len(record.Value) > d.MaxRecordBytes {
		return NewTooLargeFault(d.MaxRecordBytes)
	}
	if len(record.Value) == 0 && !record.IsPlainText {
		return NewFault(ReasonNoText, "the value has zero bytes; send a text, or a null value for a tombstone")
	}
	content, err := d.DecodeContent(ctx, record)
	if err != nil {
		return err
	}
	if !utf8.ValidString(content.JSON) || !utf8.ValidString(content.Text) {
		return NewFault(ReasonUndecodable, "the record is not UTF-8; encode it as UTF-8")
	}
	record.State = statePool.Get().(*State)
	record.Input.JSON = content.JSON
	switch id := d.idPath.GetValue(content.JSON); {
	case id.IsNull():
		record.Result.ID = record.Origin.formatID()
		record.HasPositionalID = true
	case id.IsString():
		record.Result.ID = id.GetText()
	default:
		record.Result.ID = id.GetRaw() // a conversion to float64 would lose digits
	}
	inputErr := d.readInput(&record.Input, content)
	if d.where == nil {
		return inputErr
	}
	// The filter takes precedence over inputErr, since a filtered record may have no text.
	if inputErr != nil {
		record.Input.Doc = d.analyzer.NewDoc("")
	}
	isSelected, err := d.where.MatchInput(ctx, &record.Input)
	switch {
	case err != nil:
		return cmp.Or(ctx.Err(), error(NewFault(ReasonBadField, "input.where: %v", err)))
	case isSelected:
		return inputErr
	}
	record.Kind = Filtered
	record.ReleaseState()
	return nil
}

// readInput sets the text, the tokens and the mentions of input.
func (d *recordDecoder) readInput(input *label.Input, content Content) error {
	if content.JSON == "" {
		return d.convertTextToRecord(input, content.Text)
	}
	if err := d.readDoc(input); err != nil {
		return err
	}
	return d.readPair(input)
}

// readDoc sets input.Doc from the text fields, joined by line feeds, and from the tokens field.
func (d *recordDecoder) readDoc(input *label.Input) error {
	words, err := readStrings(input.JSON, d.tokensPath, "input.tokens")
	if err != nil {
		return err
	}
	tags, err := readStrings(input.JSON, d.posPath, "input.pos")
	if err != nil {
		return err
	}
	var text string
	hasText := false
	for _, path := range d.textPaths {
		value := path.GetValue(input.JSON)
		switch {
		case value.IsNull():
			continue
		case !value.IsString():
			return NewFault(ReasonNoText, "the field %q is %s, expected a string; set input.text to a string field", path, value.DescribeType())
		case hasText:
			text += "\n"
		}
		text += value.GetText()
		hasText = true
	}
	if !hasText {
		if words == nil {
			return newMissingFieldFault(ReasonNoText, input.JSON, d.textPaths[0], "input.text")
		}
		text = strings.Join(words, " ")
	}
	input.Doc = d.analyzer.NewDoc(text)
	if words != nil {
		if err := input.Doc.SetTokens(words, tags); err != nil {
			return NewFault(ReasonBadField, "the field %q is inconsistent with the record: %v", d.tokensPath, err)
		}
	}
	return nil
}

// convertTextToRecord fills input with the record equivalent to a plain text: the text in the first text
// field, its whitespace-separated words in the tokens field if the task has one, and null mentions.
// It is the only conversion from text to record.
func (d *recordDecoder) convertTextToRecord(input *label.Input, text string) (err error) {
	input.Doc = d.analyzer.NewDoc(text)
	buffer := make(jsonBuffer, 0, len(text)+64).appendDelimiter('{').appendEscapedKey(d.textPaths[0].String()).appendString(text)
	if d.tokensPath.String() != "" {
		words := strings.Fields(text)
		buffer = buffer.appendEscapedKey(d.tokensPath.String()).appendStrings(words)
		err = input.Doc.SetTokens(words, nil)
	}
	for _, path := range d.pairPaths {
		buffer = buffer.appendEscapedKey(path.String()).appendLiteral("null")
	}
	input.JSON = string(buffer.appendDelimiter('}'))
	return err
}

// newMissingFieldFault reports that the field at path, which taskKey selects, is null or absent.
func newMissingFieldFault(reason, record string, path jsonpath.Path, taskKey string) *Fault {
	if path.GetValue(record).IsPresent() {
		return NewFault(reason, "the field %q is null; provide a value, or set the task's %s to another field", path, taskKey)
	}
	var fieldNames []string
	for name := range jsonpath.ParseValue(record).IterateChildren() {
		fieldNames = append(fieldNames, fmt.Sprintf("%.40q", name.GetText()))
	}
	return NewFault(reason, "the record has no field %q; it has %s; set the task's %s to an existing field",
		path, cmp.Or(spelling.FormatList(fieldNames), "no fields"), taskKey)
}

// readStrings returns the list of strings at path, or nil if path is empty.
func readStrings(record string, path jsonpath.Path, taskKey string) ([]string, error) {
	if path.String() == "" {
		return nil, nil
	}
	value := path.GetValue(record)
	if value.IsNull() {
		return nil, newMissingFieldFault(ReasonBadField, record, path, taskKey)
	}
	texts := []string{}
	isValid := value.IsArray()
	for _, element := range value.IterateChildren() {
		texts = append(texts, element.GetText())
		isValid = isValid && element.IsString()
	}
	if !isValid {
		return nil, NewFault(ReasonBadField, "the field %q must be a list of strings, since the task's %s selects it", path, taskKey)
	}
	return texts, nil
}
