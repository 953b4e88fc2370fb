package codec_test

import (
	"context"
	"fmt"
	"log"
	"net/url"

	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/stages"
)

// formDecoder decodes URL-encoded forms.
type formDecoder struct{}

func (formDecoder) DecodeValue(_ context.Context, value []byte) (stages.Content, error) {
	form, err := url.ParseQuery(string(value))
	if err != nil { // the message of err would quote the record
		return stages.Content{}, stages.NewFault(stages.ReasonUndecodable, "the value is not a URL-encoded form")
	}
	return stages.Content{Text: form.Get("text")}, nil
}

// A new codec is a stages.Decoder and one such row in the table of codec.go.
func ExampleCodec() {
	formCodec := codec.Codec{Name: "form", NewPlainDecoder: func(codec.Config) (stages.Decoder, error) { return formDecoder{}, nil }}

	decoder, err := formCodec.NewDecoder(context.Background(), codec.Config{})
	if err != nil {
		log.Fatal(err)
	}
	for _, value := range []string{"text=charged+twice", "text=%"} {
		content, err := decoder.DecodeValue(context.Background(), []byte(value))
		fmt.Printf("%q, %v\n", content.Text, err)
	}
	// Output:
	// "charged twice", <nil>
	// "", the value is not a URL-encoded form
}
