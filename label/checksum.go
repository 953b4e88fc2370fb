package label

import (
	"maps"
	"slices"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/weakstream/weakstream/internal/base/spelling"
)

// checksumValidators has the values of Spec.Checksum. A validator ignores separators.
var checksumValidators = map[string]func(text string) bool{"luhn": isValidLuhn, "iban": isValidIBAN}

// findChecksumValidator returns nil for an empty name.
func findChecksumValidator(name string) (func(string) bool, error) {
	validator := checksumValidators[name]
	if validator == nil && name != "" {
		return nil, newSpecError("checksum", "unknown checksum %q; %s", name, spelling.SuggestName(name, slices.Sorted(maps.Keys(checksumValidators))))
	}
	return validator, nil
}

// listSymbolValues returns 0 to 9 for each digit of any script in text, and 10 to 35 for each letter from A to Z.
func listSymbolValues(text string) (values []int) {
	for _, r := range norm.NFKC.String(text) {
		if lower := unicode.ToLower(r); 'a' <= lower && lower <= 'z' {
			values = append(values, int(lower-'a')+10)
		} else if unicode.IsDigit(r) {
			zero := r // Unicode assigns digits in runs of ten
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			values = append(values, int(r-zero)%10)
		}
	}
	return values
}

func isLetterValue(value int) bool { return value > 9 }

// isValidLuhn checks the digits of text by ISO/IEC 7812-1.
func isValidLuhn(text string) bool {
	digits := slices.DeleteFunc(listSymbolValues(text), isLetterValue)
	sum := 0
	for i, digit := range digits {
		if (len(digits)-i)%2 == 0 {
			digit = 2*digit%10 + 2*digit/10
		}
		sum += digit
	}
	return len(digits) > 1 && sum%10 == 0
}

// isValidIBAN checks the letters and digits of text by ISO 13616.
func isValidIBAN(text string) bool {
	const minLength, maxLength = 15, 34
	values := listSymbolValues(text)
	if len(values) < minLength || len(values) > maxLength || !isLetterValue(min(values[0], values[1])) || isLetterValue(max(values[2], values[3])) {
		return false
	}
	remainder := 0
	for _, value := range slices.Concat(values[4:], values[:4]) {
		if isLetterValue(value) {
			remainder *= 10
		}
		remainder = (10*remainder + value) % 97
	}
	return remainder == 1
}
