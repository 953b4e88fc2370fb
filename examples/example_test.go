package examples_test

import (
	"fmt"
	"io/fs"
	"log"

	"github.com/weakstream/weakstream/examples"
)

func Example() {
	entries, err := fs.ReadDir(examples.GetSupportFiles(), ".")
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range entries {
		fmt.Println(entry.Name())
	}
	// Output:
	// phrases.yaml
	// products.txt
	// task.yaml
	// test.jsonl
	// tickets.jsonl
}
