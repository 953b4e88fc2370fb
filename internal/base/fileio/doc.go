// Package fileio reads text files in the supported encodings and compression formats, and writes files atomically.
//
// An output file is either complete at its path or absent. Write one with CreateAtomicFile and CommitFile, and
// read one with ReadText, or with OpenFile and NewTextReader.
package fileio
