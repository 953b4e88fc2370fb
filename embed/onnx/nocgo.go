//go:build !cgo

package onnx

import (
	"errors"

	"github.com/weakstream/weakstream/embed"
)

// CheckSupport returns an error, because this build has no cgo.
func CheckSupport() error {
	return errors.New("this build of weakstream has no ONNX Runtime; build it with CGO_ENABLED=1 and a C compiler")
}

// OpenBackend returns the error of CheckSupport.
func OpenBackend(_, _, _ string) (embed.Backend, error) { return nil, CheckSupport() }
