package label_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/label"
)

// The valid numbers are the published test numbers of Visa and Mastercard, and the examples of the IBAN registry.
func TestRegex_AppliesGroupAndChecksum(t *testing.T) {
	for _, test := range []struct {
		spec           label.Spec
		text, expected string
	}{
		{label.Spec{Regex: `zip:? (\d{5})`, Group: 1}, "Zip: 12345, not 54321", "12345"},
		{label.Spec{Regex: `(a)-(b)?`, Group: 2}, "a- a-b", "b"},
		{label.Spec{Regex: `(a)-(b)?`, Group: 2}, "a-", ""},
		{label.Spec{Regex: `\d{4}(?:[ -]?\d{4}){3}`, Checksum: "luhn"}, "4111111111111112, 5555-5555-5555-4444", "5555-5555-5555-4444"},
		{label.Spec{Regex: `\d{16}`, Checksum: "luhn"}, "4111111111111112", ""},
		{label.Spec{Regex: `\d+`, Checksum: "luhn"}, "0 ٥٩ ٥٨", "٥٩"},
		{label.Spec{Regex: `card 1 (\d+)`, Group: 1, Checksum: "luhn"}, "card 1 4111111111111111", "4111111111111111"},
		{label.Spec{Regex: `\w[\w ]+`, Checksum: "iban"}, "GB29 NWBK 6016 1331 9268 19,de89370400440532013000,DE88370400440532013000,98", "GB29 NWBK 6016 1331 9268 19|de89370400440532013000"},
	} {
		spanSpec, classSpec := test.spec, test.spec
		spanSpec.Name, spanSpec.Label = "span", "E"
		classSpec.Name, classSpec.Label = "class", "yes"
		set := mustCompileSet(t, newConfig(), spanSpec, classSpec)
		if actual := formatSpanVotes(t, set, newInput(test.text, "")); actual != test.expected {
			t.Errorf("spans of %q in %q = %q, expected %q", test.spec.Regex, test.text, actual, test.expected)
		}
		if actual := len(mustApplyLFs(t, set, newInput(test.text, "")).Classes) > 0; actual != (test.expected != "") {
			t.Errorf("class vote of %q on %q = %t, expected the opposite", test.spec.Regex, test.text, actual)
		}
	}
}

func TestRegex_RejectsInvalidGroupAndChecksum(t *testing.T) {
	for expected, spec := range map[string]label.Spec{
		"group is 2, but the pattern has 1":  {Regex: `(a)(?:b)`, Group: 2},
		"group is -1":                        {Regex: `(a)`, Group: -1},
		`unknown checksum "lunh"`:            {Regex: `\d+`, Checksum: "lunh"},
		"checksum has no effect on keywords": {Keywords: values{"a"}, Checksum: "luhn"},
	} {
		spec.Name, spec.Label = "a", "E"
		if _, err := label.CompileSet(newConfig(), []label.Spec{spec}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
	}
}
