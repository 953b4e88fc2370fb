package label_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func compileClassExpr(t *testing.T, expression string) *label.Set {
	t.Helper()
	return mustCompileSet(t, newConfig(), label.Spec{Name: "lf", Label: "yes", Expr: expression})
}

func assertExprVotes(t *testing.T, expression, record string, expected bool) {
	t.Helper()
	votes, err := compileClassExpr(t, expression).ApplyLFs(t.Context(), newInput("one two three", record))
	if actual := len(votes.Classes) > 0; err != nil || actual != expected {
		t.Errorf("%s on %s: vote is %v and error is %v, expected vote %v", expression, record, actual, err, expected)
	}
}

func TestExpr_AbstainsOnMissingValue(t *testing.T) {
	const completeRecord = `{"n":5,"s":"2020-02-03","ok":false,"list":[1,2],"user":{"age":30},"items":[{"price":1}]}`
	for _, expression := range []string{
		`int(fields.n) > 1`, `float(fields.n) > 1`, `string(fields.n) != ""`, `fields.n != 1`, `!(fields.n == 1)`, `fields.n not in [1, 2]`,
		`-fields.n < 0`, `fields.n + 1 > 0`, `abs(fields.n) > 0`, `max(fields.n, 1) > 0`, `fields.n in 1..9`, `!fields.ok`, `fields.ok ? false : true`,
		`fields.s != "a"`, `fields.s not contains "a"`, `fields.s not matches "a"`, `not (fields.s startsWith "a")`, `len(fields.s) > 0`,
		`date(fields.s).Year() == 2020`, `toJSON(fields.s) != ""`, `fields.s[0:2] != "a"`, `len(split(fields.s, "-")) > 0`,
		`7 not in fields.list`, `all(fields.list, # > 0)`, `sum(fields.list) > 0`, `fields.list[1] != 0`, `first(fields.list) != 0`,
		`fields.user.age != 0`, `fields.user?.age != 0`, `get(fields, "n") != 0`, `fields["user"]["age"] != 0`, `none(fields.items, .price > 5)`,
		`let n = fields.n; n != 0`, `let f = fields; f.n != 0`, `$env.fields.n != 0`, `fields.n == 5 || text == ""`,
		`len(fields.s) > 0 && token.index > 0`, `any(tokens, len(#) < len(fields.s))`,
	} {
		assertExprVotes(t, expression, completeRecord, true)
		assertExprVotes(t, expression, `{}`, false)
		assertExprVotes(t, expression, `{"n":null,"s":null,"ok":null,"list":null,"user":"anonymous","items":[{}]}`, false)
	}
}

func TestExpr_CanTestForMissingValue(t *testing.T) {
	for _, expression := range []string{
		`fields.n == nil`, `fields.user.age == nil`, `!(nil != fields.n)`, `(fields.n ?? 2) > 1`, `(fields.user.age ?? fields.n ?? 2) > 1`,
		`"n" not in fields`, `fields.n in [nil, 0]`, `let n = fields.n; n == nil || n > 9`, `type(fields.n) == "nil"`,
	} {
		assertExprVotes(t, expression, `{}`, true)
		assertExprVotes(t, expression, `{"n":1,"user":{"age":0}}`, false)
	}
	assertExprVotes(t, `tokens[3] == nil && tokens[-4] == nil && tokens[-3] == "one"`, "", true)
}

func TestExpr_AbstainsOnPlaceholderForNumber(t *testing.T) {
	for _, expression := range []string{
		`fields.n > 1`, `!(fields.n <= 1)`, `fields.n != 1`, `float(fields.n) != 1`, `int(fields.n) > 1`, `fields.n * 2 > 1`,
		`fields.n + fields.n > 1`, `fields.n >= fields.n`, `fields.n not in [1, 2]`, `sum([fields.n, 1]) > 1`,
	} {
		assertExprVotes(t, expression, `{"n":5}`, true)
		for _, placeholder := range []string{"NaN", "nan", "NA", "N/A", "#N/A", "NULL", "None", "", " "} {
			assertExprVotes(t, expression, fmt.Sprintf(`{"n":%q}`, placeholder), false)
		}
	}
	assertExprVotes(t, `fields.country == "NA" && fields.country > "M" && len(fields.country + fields.country) == 4`, `{"country":"NA"}`, true)
}

func TestExpr_ErrorNamesFieldAndOmitsValue(t *testing.T) {
	for expression, expectedOperation := range map[string]string{
		`int(fields.a.b) > 1`:                    "int() at character 1",
		`fields.n > 0 && fields.a.b > 1`:         "the operator > at character 28",
		`let x = fields.a; date(x.b).Year() > 1`: "date()",
		`duration(fields.a.b).Hours() > 1`:       "duration()",
		`fromJSON(fields.a.b) == 1`:              "fromJSON()",
		`any([fields.a.b], # > 1)`:               "the operator >",
		`fields.a.b`:                             "not true or false",
	} {
		for _, value := range []string{"vanilla", "out of range", "cannot fetch", "card 4111"} {
			_, err := compileClassExpr(t, expression).ApplyLFs(t.Context(), newInput("text", fmt.Sprintf(`{"n":1,"a":{"b":%q}}`, value)))
			testutil.AssertErrorContains(t, err, `LF "lf"`, expectedOperation, `(field "a.b" is a string)`)
			if strings.Contains(fmt.Sprint(err), value) {
				t.Errorf("the error %q contains the value", err)
			}
		}
	}
	_, err := compileClassExpr(t, `date(text) > date("2020-01-01")`).ApplyLFs(t.Context(), newInput("nil 4111", ""))
	testutil.AssertErrorContains(t, err, "date() at character 1")
	testutil.AssertEqual(t, "the error contains the text", strings.Contains(fmt.Sprint(err), "4111"), false)
}

func TestExpr_ReadsVariablesThroughAliases(t *testing.T) {
	for _, expression := range []string{
		`let t = token; t.tag == "NNP"`, `let t = token; let u = t; u["tag"] == "NNP"`, `any([token], .tag == "NNP")`,
		`(true ? token : token).tag == "NNP"`, `$env.token.tag == "NNP"`, `let p = pos; p[token.index] == "NNP"`,
	} {
		set := mustCompileSet(t, newConfig(), label.Spec{Name: "lf", Label: "E", Expr: expression})
		testutil.AssertEqual(t, expression, formatSpanVotes(t, set, newInput("we visited Lisbon today", "")), "Lisbon")
	}
	testutil.AssertEqual(t, "fields", compileClassExpr(t, `let f = fields; f.a > 1 && "b" in f && get(f, "c")`).ListFields(), []string{"a", "b", "c"})
	for expression, expected := range map[string]string{`let f = fields; f.label == 1`: "gold", `let e = $env; e.text == ""`: "$env must"} {
		_, err := label.CompileSet(newConfig(), []label.Spec{{Name: "lf", Label: "yes", Expr: expression}})
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestExpr_CachedTermsAreInvalidatedPerSentenceAndRecord(t *testing.T) {
	expression := `let n = len(text); len(token.text) == len(fields.s) && n > 12 && count(tokens, len(#) == len(token.text)) < 3`
	set := mustCompileSet(t, newConfig(), label.Spec{Name: "lf", Label: "E", Scope: "sentence", Expr: expression})
	const text = "It is ok. We walked home. We do it daily. They saw me again."
	testutil.AssertEqual(t, "first record", formatSpanVotes(t, set, newInput(text, `{"s":"ab"}`)), "We|me")
	testutil.AssertEqual(t, "record without the field", formatSpanVotes(t, set, newInput(text, `{}`)), "")
	testutil.AssertEqual(t, "third record", formatSpanVotes(t, set, newInput(text, `{"s":"abcd"}`)), "home|They")
}

// Without caching, each of these expressions exceeds the work limit.
func TestExpr_EvaluatesInvariantTermsOnce(t *testing.T) {
	text := strings.Repeat("Hi.\n\n", 6000) + strings.Repeat("z", 200_000)
	record := fmt.Sprintf(`{"long":%q}`, text)
	for _, spec := range []label.Spec{
		{Expr: `len(text) > 20 && token.lower == "hi"`},
		{Expr: `let size = len(upper(text)); size > 20 && token.lower == "hi"`},
		{Expr: `all(tokens, len(text) > len(#)) && token.lower == "hi"`},
		{Expr: `len(fields.long) > 20 && token.lower == "hi"`, Scope: "sentence"},
		{Expr: `token.lower == "hi" || len(text) + fields.absent > 0`},
	} {
		spec.Name, spec.Label = "lf", "E"
		votes := mustApplyLFs(t, mustCompileSet(t, newConfig(), spec), newInput(text, record))
		testutil.AssertEqual(t, "vote count of "+spec.Expr, len(votes.Spans), 6000)
	}
}

func TestExpr_LimitsWorkPerRecord(t *testing.T) {
	text := strings.Repeat("a ", 20_000) + strings.Repeat("z", 1<<20)
	set := mustCompileSet(t, newConfig(), label.Spec{Name: "lf", Label: "E", Expr: `text contains token.text`})
	_, err := set.ApplyLFs(t.Context(), newInput(text, ""))
	testutil.AssertErrorContains(t, err, `LF "lf"`, "work limit")
	testutil.AssertEqual(t, "votes on the next record", formatSpanVotes(t, set, newInput("a b", "")), "a b")
}

func TestExpr_MissingFieldFalsifiesOnlyItsOperand(t *testing.T) {
	for expression, expected := range map[string]int{
		`fields.absent == "x" || fields.n == 2`:               1,
		`fields.n == 2 or fields.absent == "x"`:               1,
		`int(fields.absent) > 1 || fields.n > 1`:              1,
		`fields.n > 1 && (fields.absent.a > 1 || text != "")`: 1,
		`fields.absent > 1 && true || fields.n == 2`:          1,
		`let f = fields; let n = f.n; f.absent > 1 || n == 2`: 1,
		`fields.absent != "x" || fields.n == 3`:               0,
		`fields.absent != "x" && fields.n == 2`:               0,
		`!(fields.absent == "x" || fields.n == 3)`:            0,
	} {
		set := mustCompileSet(t, newConfig(), label.Spec{Name: "lf", Label: "yes", Expr: expression})
		testutil.AssertEqual(t, expression, len(mustApplyLFs(t, set, newInput("text", `{"n":2}`)).Classes), expected)
	}
}
