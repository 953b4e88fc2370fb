package panics

import (
	"regexp"
	"testing"
)

func TestDescribePanic_HasTypeAndLocationWithoutValue(t *testing.T) {
	defer func() {
		description := DescribePanic(recover())
		if expected := regexp.MustCompile(`^panicked with string at panics_test\.go:\d+$`); !expected.MatchString(description) {
			t.Errorf("description = %q, expected a match of %s", description, expected)
		}
	}()
	panic("record text")
}
