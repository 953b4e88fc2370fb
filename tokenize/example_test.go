package tokenize_test

import (
	"fmt"

	"github.com/weakstream/weakstream/tokenize"
)

func Example() {
	doc := tokenize.NewAnalyzer().NewDoc("Dr. Rao was charged twice.")
	for _, token := range doc.Tagged() {
		fmt.Println(token.Text, token.Tag, token.Start, token.End)
	}
	// Output:
	// Dr. NNP 0 3
	// Rao NNP 4 7
	// was VBD 8 11
	// charged VBN 12 19
	// twice RB 20 25
	// . . 25 26
}
