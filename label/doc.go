// Package label compiles labeling functions (LFs) and applies them to records.
//
// An LF either votes or abstains. Its label determines its level: a class is a vote on the record, and an
// entity or O is a vote on the matched tokens. LFs cannot read each other's votes, and a Set sorts them by
// name, so their order in a task file does not affect the result.
//
// Call [CompileSet] once, then [Set.ApplyLFs] for each record. To write an LF in Go, see [Func].
// To add a kind of LF to the task file format, see [Kind].
package label
