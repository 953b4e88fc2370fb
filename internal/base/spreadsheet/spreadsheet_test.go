package spreadsheet_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/base/spreadsheet"
	"github.com/weakstream/weakstream/internal/testutil"
)

// The formula prefixes are those of OWASP's page on CSV injection.
func TestEscapeFormula_IsReversible(t *testing.T) {
	for prefix, cells := range map[string][]string{
		"'": {"=1", "+1", "-1", "@a", "\t", "\r", "\n", "＝1", " =1", "'=1", "' '@"},
		"":  {"", "a=1", "'a", "'", "東京"},
	} {
		for _, cell := range cells {
			testutil.AssertEqual(t, "escaped cell", spreadsheet.EscapeFormula(cell), prefix+cell)
			testutil.AssertEqual(t, "unescaped cell", spreadsheet.UnescapeFormula(prefix+cell), cell)
		}
	}
}
