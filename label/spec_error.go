package label

import (
	"fmt"
	"strings"
)

// A SpecError is a validation error in one Spec.
type SpecError struct {
	Index int      // index in the specs passed to CompileSet
	Name  string   // name of the LF
	Keys  []string // key path from the LF to the invalid value, such as tokens, 0, tag
	Err   error
}

func (e *SpecError) Error() string {
	if e.Name == "" {
		return fmt.Sprintf("LF number %d: %v", e.Index+1, e.Err)
	}
	return fmt.Sprintf("LF %q: %v", e.Name, e.Err)
}

func (e *SpecError) Unwrap() error { return e.Err }

// newSpecError returns the error for the value at a dot-separated key path. CompileSet sets Index and Name.
func newSpecError(keyPath, format string, args ...any) error {
	return &SpecError{Keys: strings.Split(keyPath, "."), Err: fmt.Errorf(format, args...)}
}
