package regex

import (
	"cmp"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/weakstream/weakstream/tokenize"
)

const maxExpressionBytes = 64 << 10

func parseExpression(expression string, isCaseSensitive bool) (*syntax.Regexp, error) {
	if len(expression) > maxExpressionBytes {
		return nil, fmt.Errorf("the pattern has %d bytes, which exceeds the limit of %d; use keywords or a gazetteer for long lists",
			len(expression), maxExpressionBytes)
	}
	flags := syntax.Perl
	if !isCaseSensitive {
		flags |= syntax.FoldCase
	}
	expression = norm.NFC.String(expression)
	tree, err := syntax.Parse(translateExpression(expression), flags)
	if err != nil {
		// Without the other translations, the error quotes the expression as the user wrote it.
		_, untranslatedErr := syntax.Parse(escapePattern.ReplaceAllStringFunc(expression, translatePythonEscape), flags)
		return nil, formatSyntaxError(cmp.Or(untranslatedErr, err))
	}
	if err := normalizeTree(tree); err != nil {
		return nil, err
	}
	return tree.Simplify(), nil
}

// formatSyntaxError truncates the quoted expression, and adds a hint for syntax that RE2 does not support.
func formatSyntaxError(err error) error {
	const maxQuotedBytes = 80
	syntaxErr, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return err
	}
	fragment := syntaxErr.Expr
	hint := ""
	switch {
	case slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, func(prefix string) bool { return strings.HasPrefix(fragment, prefix) }):
		return errors.New("RE2 does not support lookahead or lookbehind; specify the context of the match with before, after or near")
	case syntaxErr.Code == syntax.ErrInvalidEscape && len(fragment) == 2 && fragment[1]-'1' < 9:
		hint = "; RE2 does not support backreferences"
	case len(fragment) > maxQuotedBytes:
		fragment = strings.ToValidUTF8(fragment[:maxQuotedBytes], "") + "..."
	}
	return fmt.Errorf("%s in `%s`%s", syntaxErr.Code, fragment, hint)
}

// normalizeTree rewrites the anchors, literals and classes of tree in place, so that they accept equivalent text.
func normalizeTree(tree *syntax.Regexp) error {
	for _, child := range tree.Sub {
		if err := normalizeTree(child); err != nil {
			return err
		}
	}
	foldsCase := tree.Flags&syntax.FoldCase != 0
	switch tree.Op {
	case syntax.OpBeginText, syntax.OpEndText: // whitespace around the text is ignored
		spaces := &syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpCharClass, Rune: getSpaceRanges()}}}
		operands := []*syntax.Regexp{{Op: tree.Op}, spaces}
		if tree.Op == syntax.OpEndText {
			slices.Reverse(operands)
		}
		*tree = syntax.Regexp{Op: syntax.OpConcat, Sub: operands}
	case syntax.OpLiteral:
		if slices.Contains(tree.Rune, '\b') {
			return errors.New(`the pattern contains a backspace, which is how YAML decodes \b in double quotes; use single quotes`)
		}
		tree.Rune = normalizeLiteral(tree.Rune, foldsCase)
	case syntax.OpCharClass:
		tree.Rune = normalizeCharClass(tree.Rune, foldsCase)
	}
	return nil
}

// normalizeLiteral preserves compatibility forms and invisible runes, because those that remain after translateExpression were escaped.
func normalizeLiteral(runes []rune, foldsCase bool) (normalized []rune) {
	text := string(runes)
	if foldsCase {
		text = strings.Map(tokenize.FoldRune, text)
	}
	for text = norm.NFC.String(text); text != ""; {
		character := tokenize.ReadCharacter(text)
		text = text[len(character.Source):]
		spelling := cmp.Or(tokenize.RemoveVariationSelectors(character.Source), character.Source)
		switch {
		case character.Normal == "'" || character.Normal == `"`:
			spelling = character.Normal
		case foldsCase && character.Normal == spelling:
			spelling = character.Folded
		}
		normalized = append(normalized, []rune(spelling)...)
	}
	return normalized
}

// normalizeCharClass adds the straight quote to a class that lists a curly quote, and with foldsCase set the Turkish
// forms of i to a class that lists i. A negated class excludes them instead.
func normalizeCharClass(ranges []rune, foldsCase bool) []rune {
	if isASCIITest(ranges) {
		return ranges
	}
	isNegated := isNegatedClass(ranges)
	isListed := func(r rune) bool { return isInRanges(ranges, r) != isNegated }
	for _, quote := range "‘’“”" {
		// A wide range such as \x80-\x{ffff} contains the quotes without listing them; it also contains quote+9.
		if isListed(quote) && !isListed(quote+9) {
			ranges = setMembership(ranges, tokenize.NormalizeRune(quote), !isNegated)
		}
	}
	if foldsCase && isListed('i') {
		ranges = setMembership(setMembership(ranges, 'İ', !isNegated), 'ı', !isNegated)
	}
	return ranges
}
