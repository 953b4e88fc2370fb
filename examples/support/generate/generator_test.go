package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWriteTicketFiles_ReproducesCommittedFiles(t *testing.T) {
	outputDirectory := t.TempDir()
	if err := writeTicketFiles(outputDirectory); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"tickets.jsonl", "test.jsonl"} {
		expected, err := os.ReadFile(filepath.Join("..", name))
		if err != nil {
			t.Fatal(err)
		}
		actual, err := os.ReadFile(filepath.Join(outputDirectory, name))
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(actual, expected) {
			t.Errorf("%s differs from the generator's output; run go generate ./examples", name)
		}
	}
}

func TestTicketGenerator_SpanOffsetsCountCodePoints(t *testing.T) {
	// Offsets counted manually: "€é " has 3 code points in 6 bytes, and an order number has 8 characters.
	_, actual := newTicketGenerator().expandPlaceholders("€é <ORDER>, <ORDER> on <DAY>")
	expected := []span{{Start: 3, End: 11, Label: "ORDER"}, {Start: 13, End: 21, Label: "ORDER"}}
	if !slices.Equal(actual, expected) {
		t.Errorf("spans are %v, expected %v", actual, expected)
	}
}

func TestTicketGenerator_BodiesAreDistinctAndFullyExpanded(t *testing.T) {
	generator := newTicketGenerator()
	seenBodies := map[string]bool{}
	for range 1600 {
		body := generator.generateTicket().Body
		if seenBodies[body] {
			t.Fatalf("body %q was generated twice", body)
		}
		if strings.ContainsAny(body, "<>|") {
			t.Fatalf("body %q contains template syntax", body)
		}
		seenBodies[body] = true
	}
}
