// Package panics describes a recovered panic without its value, which may contain record text.
package panics

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// DescribePanic returns the type of a recovered value and the source location of the panic, such as
// "panicked with runtime.boundsError at main.go:12". The deferred function that recovered it must be on the stack.
func DescribePanic(value any) string {
	var programCounters [32]uintptr
	frames := runtime.CallersFrames(programCounters[:runtime.Callers(1, programCounters[:])])
	isBelowPanic := false
	for frame, hasNext := frames.Next(); hasNext; frame, hasNext = frames.Next() {
		if strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/runtime/") {
			isBelowPanic = true
		} else if isBelowPanic {
			return fmt.Sprintf("panicked with %T at %s:%d", value, path.Base(frame.File), frame.Line)
		}
	}
	return fmt.Sprintf("panicked with %T", value)
}
