package stages

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestJSONBuffer_EscapesEachCharacterAtEachOffset(t *testing.T) {
	for character := range rune(0x2100) {
		for offset := range 17 {
			expected := strings.Repeat("a", offset) + string(character) + strings.Repeat("b", 16-offset)
			encoded := jsonBuffer{}.appendString(expected)
			var actual string
			if err := json.Unmarshal(encoded, &actual); err != nil || actual != expected || strings.ContainsFunc(string(encoded), unicode.IsControl) {
				t.Fatalf("%+q was encoded as %+q (%v)", expected, encoded, err)
			}
		}
	}
}

func TestJSONBuffer_AppendDecimalMatchesStrconv(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		value := float64(rapid.Int64Range(-1e12, 1e12).Draw(t, "scaledValue")) / decimalScale
		if actual, expected := string(jsonBuffer{}.appendDecimal(value)), strconv.FormatFloat(value, 'f', -1, 64); actual != expected {
			t.Fatalf("encoded as %s, expected %s", actual, expected)
		}
	})
}
