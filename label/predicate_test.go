package label_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func TestPredicate_NegatedTestOnMissingFieldIsTrue(t *testing.T) {
	input := &label.Input{Doc: tokenize.NewAnalyzer().NewDoc("two words"), JSON: `{"op":"d","count":3,"is_bot":true,"before":null}`}
	for expression, expected := range map[string]bool{
		`fields.op != "d"`:                            false,
		`fields.op != "c"`:                            true,
		`fields.absent != "d"`:                        true,
		`fields.before.op != "d"`:                     true,
		`fields.absent == "d"`:                        false,
		`fields.absent != nil`:                        false,
		`fields.absent > 1`:                           false,
		`fields.absent not in ["d", "t"]`:             true,
		`fields.op not in ["d", "t"]`:                 false,
		`fields.absent not matches "^d"`:              true,
		`fields.op not matches "^d"`:                  false,
		`!fields.absent`:                              true,
		`not fields.is_bot`:                           false,
		`!(fields.absent == 1 || fields.count < 2)`:   true,
		`fields.absent != 1 && fields.count != 3`:     false,
		`let op = fields.op; op != "d" || op != "d"`:  false,
		`let op = fields.absent; op != "d" && 1 != 2`: true,
		`len(tokens) == 2 && text != ""`:              true,
	} {
		predicate, err := label.CompilePredicate(label.Config{}, expression)
		testutil.RequireNoError(t, err)
		actual, err := predicate.MatchInput(t.Context(), input)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, expression, actual, expected)
	}
}
