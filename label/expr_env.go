package label

import (
	"slices"
	"strconv"

	"github.com/expr-lang/expr/vm"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

// exprUsage records which variables of exprEnv an expression references.
type exprUsage struct {
	readsTokens, readsPOSTags, readsSentences, readsCurrentToken, readsTokenTag, readsPair bool

	fields         []string // top-level keys that are accessed with a constant name
	readsAllFields bool     // the variable fields is also used without a constant key
}

// exprEnv has the variables of an expression. Only the variables that the expression references are set.
type exprEnv struct {
	Text      string         `expr:"text"`
	Tokens    []string       `expr:"tokens"`
	Tags      []string       `expr:"pos"`
	Sentences []string       `expr:"sentences"`
	Fields    map[string]any `expr:"fields"`
	Pair      []string       `expr:"pair"`
	Token     exprToken      `expr:"token"`

	recordNumber uint64 // the MatchState.recordNumber that Fields, Pair, cache and work belong to
	state        *MatchState
	cache        []cacheSlot
	work         int64 // in the units of maxExprWork
	machine      vm.VM
}

type exprToken struct {
	Text  string `expr:"text"`
	Lower string `expr:"lower"`
	Tag   string `expr:"tag"`
	Shape string `expr:"shape"`
	Index int    `expr:"index"`
}

// selectRecord sets the variables that are the same for all parts of a record.
func (env *exprEnv) selectRecord(usage *exprUsage, state *MatchState) {
	input := state.Input
	env.state = state
	env.recordNumber = state.recordNumber
	env.work = 0
	clear(env.cache)
	if usage.readsPair {
		env.Pair = env.Pair[:0]
		for _, mention := range input.Pair {
			env.Pair = append(env.Pair, input.Doc.Source[mention.Start:mention.End])
		}
	}
	if usage.readsAllFields || len(usage.fields) > 0 {
		env.Fields = map[string]any{}
		for key, value := range jsonpath.ParseValue(input.JSON).IterateChildren() {
			if slices.Contains(usage.fields, key.GetText()) || usage.readsAllFields && !isGoldField(key.GetText()) {
				env.Fields[key.GetText()] = decodeExprValue(value)
			}
		}
	}
}

// selectDoc sets the variables that depend on the part of the record that is being matched.
func (env *exprEnv) selectDoc(usage *exprUsage, doc *tokenize.Doc) {
	env.Text = doc.Text()
	env.Tokens, env.Tags, env.Sentences = env.Tokens[:0], env.Tags[:0], env.Sentences[:0]
	if usage.readsTokenTag {
		doc.Tagged()
	}
	if usage.readsPOSTags {
		for _, token := range doc.Tagged() {
			env.Tags = append(env.Tags, token.Tag)
		}
	}
	if usage.readsTokens {
		for _, token := range doc.Tokens() {
			env.Tokens = append(env.Tokens, token.Text)
		}
	}
	if usage.readsSentences {
		for _, sentence := range doc.Sentences() {
			env.Sentences = append(env.Sentences, sentence.Text())
		}
	}
}

// newExprEnv returns an environment whose lists are empty instead of nil, because Expr treats a nil slice as nil.
func newExprEnv(cacheSlotCount int) *exprEnv {
	return &exprEnv{Tokens: []string{}, Tags: []string{}, Sentences: []string{}, cache: make([]cacheSlot, cacheSlotCount)}
}

// decodeExprValue decodes JSON integers as int instead of float64, so that large ids compare exactly.
func decodeExprValue(value jsonpath.Value) any {
	switch {
	case value.IsArray():
		list := []any{}
		for _, element := range value.IterateChildren() {
			list = append(list, decodeExprValue(element))
		}
		return list
	case value.IsObject():
		object := map[string]any{}
		for key, member := range value.IterateChildren() {
			object[key.GetText()] = decodeExprValue(member)
		}
		return object
	case value.IsString():
		return value.GetText()
	}
	if integer, err := strconv.Atoi(value.GetRaw()); err == nil {
		return integer
	}
	return value.DecodeAny()
}
