// Package stages has the record that flows through a pipeline, and the stages that label it:
//
//	decode -> tokenize -> vote -> triage -> embed -> score -> redact -> encode
//
// An error in one record becomes its Fault, and later stages skip that record. After the encode stage a
// message has either an Output or a Fault, so a failed record cannot reach the labels.
//
// Build the stages with BuildChain, and run them with ProcessRecord or a Runner. Decoder and Serializer
// are the extension points for input and output encodings.
package stages
