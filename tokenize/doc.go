// Package tokenize computes the tokens, sentences and part-of-speech (POS) tags of a text, and the normal
// form that LFs match against.
//
// Every offset is a byte offset into the original text, which is never modified.
// Create one [Analyzer] per process, and call [Analyzer.NewDoc] for each text.
package tokenize
