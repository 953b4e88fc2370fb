package main

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestGenerateMessages_ReproducesCommittedFile(t *testing.T) {
	if string(generateMessages()) != testutil.ReadFile(t, "../messages.jsonl") {
		t.Error("messages.jsonl differs from the generator's output; run go generate ./examples")
	}
}
