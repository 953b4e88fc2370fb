package files

// readJSONLines reads each non-blank line as a record. The decode stage validates it.
func readJSONLines(reader *fileReader) error {
	return reader.processLines(func(line sourceLine) error {
		reader.emitRecord(line.number, line.text)
		return nil
	})
}
