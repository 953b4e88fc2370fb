package subword_test

import (
	"fmt"
	"log"

	"github.com/weakstream/weakstream/embed/subword"
)

func ExampleNewWordPiece() {
	tokenizer, err := subword.NewWordPiece([]byte(`{
		"normalizer": {"type": "BertNormalizer", "lowercase": true},
		"model": {
			"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
			"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "refund": 3, "##ed": 4, "!": 5}
		}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", tokenizer.EncodeText("Refunded twice!", 8))
	fmt.Printf("%+v\n", tokenizer.EncodeText("Refunded twice!", 3))
	// Output:
	// {IDs:[1 3 4 0 5 2] Truncated:false}
	// {IDs:[1 3 2] Truncated:true}
}
