package hint_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestTable_AppendsOutermostHint(t *testing.T) {
	table := hint.Table{hint.Input: "input hint", hint.Brokers: "brokers hint"}
	inner := hint.Errorf(hint.Input, "inner: %w", io.EOF)
	for expected, err := range map[string]error{
		"EOF":                             io.EOF,
		"outer: inner: EOF; input hint":   fmt.Errorf("outer: %w", inner),
		"outer: inner: EOF; brokers hint": hint.Errorf(hint.Brokers, "outer: %w", inner),
		"outer: inner: EOF":               hint.Errorf(hint.Encoder, "outer: %w", inner),
	} {
		testutil.AssertEqual(t, "message", table.FormatError(err), expected)
		testutil.AssertEqual(t, "message with a nil table", hint.Table(nil).FormatError(err), err.Error())
		testutil.AssertEqual(t, "errors.Is(err, io.EOF)", errors.Is(err, io.EOF), true)
	}
}
