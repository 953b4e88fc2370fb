package spelling_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestSuggestName_SelectsNearestNameOrListsAll(t *testing.T) {
	for invalidName, expected := range map[string]string{
		"PARQET":                  `did you mean "parquet"?`,     // 1 insertion
		"cvs":                     `did you mean "csv"?`,         // 2 substitutions
		"xy":                      "use one of id, csv, parquet", // 2 substitutions replace all of "id"
		strings.Repeat("z", 1000): "use one of id, csv, parquet",
	} {
		testutil.AssertEqual(t, invalidName, spelling.SuggestName(invalidName, []string{"id", "csv", "parquet"}), expected)
	}
}

func TestFormatList_TruncatesAfter24Names(t *testing.T) {
	testutil.AssertEqual(t, "list", spelling.FormatList(slices.Repeat([]string{"a"}, 30)), strings.Repeat("a, ", 23)+"a and 6 more")
}
