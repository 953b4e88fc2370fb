package stages

import (
	"fmt"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// A Fault is the error that prevented one record from being labeled. Its message never contains the record's text.
type Fault struct {
	Stage   string
	Reason  string // one of the constants below
	Message string

	hintCode hint.Code
}

// The reasons for a fault.
const (
	ReasonUndecodable    = "undecodable"
	ReasonNoText         = "no_text"
	ReasonBadField       = "bad_field"
	ReasonTooLarge       = "too_large"
	ReasonLF             = "lf_failed"
	ReasonOutputTooLarge = "output_too_large"
	ReasonOutputRejected = "output_rejected"
	ReasonNoDestination  = "no_destination"
	ReasonInternal       = "internal"
)

func (f *Fault) Error() string { return f.Message }

// SetHint sets the fault's hint and returns the fault.
func (f *Fault) SetHint(code hint.Code) *Fault {
	f.hintCode = code
	return f
}

// GetHint implements hint.Carrier.
func (f *Fault) GetHint() hint.Code { return f.hintCode }

// appendHint returns a copy of the fault whose message ends with the text of its hint.
func (f *Fault) appendHint(hints hint.Table) *Fault {
	return &Fault{Stage: f.Stage, Reason: f.Reason, Message: hints.FormatError(f)}
}

// NewFault returns a fault. The stage from which it is returned sets Stage.
func NewFault(reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
