// Command generate writes the support example's tickets to a directory. Its output is deterministic.
//
// tickets.jsonl is the training set. test.jsonl contains different tickets, with the gold class and
// spans of their templates, for streaming and for `weakstream eval`.
package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
)

var outputFiles = []struct {
	name        string
	ticketCount int
	hasGold     bool
}{
	{name: "tickets.jsonl", ticketCount: 1200},
	{name: "test.jsonl", ticketCount: 400, hasGold: true},
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate OUTPUT_DIRECTORY")
	}
	if err := writeTicketFiles(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func writeTicketFiles(outputDirectory string) error {
	generator := newTicketGenerator()
	for _, file := range outputFiles {
		var buffer bytes.Buffer
		encoder := json.NewEncoder(&buffer)
		for range file.ticketCount {
			record := generator.generateTicket()
			if !file.hasGold {
				record.Label = ""
				record.Spans = nil
			}
			if err := encoder.Encode(record); err != nil {
				return err
			}
		}
		if err := os.WriteFile(filepath.Join(outputDirectory, file.name), buffer.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
