// Package hint allows an error to identify the setting that fixes it without naming a command-line flag.
//
// A package attaches a Code to its error. The front end defines a Table with the text of each code, and
// appends that text wherever the error is shown.
package hint

import (
	"errors"
	"fmt"
)

// A Code identifies a setting, or a change to one, that fixes an error.
type Code uint8

// The codes. Each has a row in the table of package cli, which a test verifies.
const (
	None Code = iota

	Input
	InputFormat
	TextFormat
	RegistryFormat
	MaxRecordBytes
	FaultPolicy
	FaultLimit
	GoldFile
	GoldField
	TargetPrecision
	Encoder
	EncoderSetup

	LLMMissing
	LLMEndpoint
	LLMCredentials
	LLMConcurrency
	EncoderBackend

	Brokers
	BrokerCredentials
	SASLCredentials
	SASLMechanism
	SASLExtensions
	SASLPasswordFile
	TLSAuthority
	TLSKeyPair
	DisableTLS
	ClientAuthentication
	SecureListener
	SessionTimeout
	LostOffset
	KeepTimestamp
	Compression
	UnlabeledTopic

	SchemaRegistry
	SchemaRegistryCredentials
	SchemaRegistryPasswordFile
	SchemaRegistryToken
	SchemaRegistryAuthority
	ProtoDescriptor
	ProtoMessage

	ListenAddress
	MaxRequests
	MaxBodyBytes
	MaxRequestRecords
	RequestTimeout

	// CodeCount is one more than the largest code.
	CodeCount
)

// A Carrier is an error that has a hint.
type Carrier interface {
	error
	GetHint() Code
}

type hintedError struct {
	error
	code Code
}

func (e hintedError) GetHint() Code { return e.code }
func (e hintedError) Unwrap() error { return e.error }

// Errorf is fmt.Errorf for an error with a hint.
func Errorf(code Code, format string, args ...any) error {
	return hintedError{fmt.Errorf(format, args...), code}
}

// FindCode returns the code of the outermost Carrier in err's chain, or None.
func FindCode(err error) Code {
	if carrier, ok := errors.AsType[Carrier](err); ok {
		return carrier.GetHint()
	}
	return None
}

// A Table has the text of each code. A nil Table adds nothing to messages.
type Table map[Code]string

// AppendHint returns message followed by the text of code, if the table has one.
func (t Table) AppendHint(message string, code Code) string {
	if t[code] == "" {
		return message
	}
	return message + "; " + t[code]
}

// FormatError returns err's message followed by the text of its hint.
func (t Table) FormatError(err error) string { return t.AppendHint(err.Error(), FindCode(err)) }
