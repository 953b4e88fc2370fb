package terminal_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/base/terminal"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestEscapeControlCharacters_PreservesLineFeedsAndPrintableText(t *testing.T) {
	actual := terminal.EscapeControlCharacters("é\x1b[2J\t\r\u009b\u202e\n東")
	testutil.AssertEqual(t, "text", actual, `é\x1b[2J\t\r\u009b\u202e`+"\n東")
}
