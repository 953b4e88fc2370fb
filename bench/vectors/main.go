// Command vectors reads a JSON request from standard input, and prints the token IDs and the vectors of the Go back end.
// bench/encoders.py compares them with those of the reference libraries.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/subword"
	"github.com/weakstream/weakstream/internal/model"
)

type request struct {
	// TokenizedTexts are only tokenized.
	TokenizedTexts []string `json:"tokenized_texts"`
	EmbeddedTexts  []string `json:"embedded_texts"`
}

type response struct {
	model.Installation
	Settings embed.Settings `json:"settings"`
	IDs      [][]int64      `json:"ids"`
	Vectors  [][]float32    `json:"vectors"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: vectors ENCODER < REQUEST")
	}
	if err := handleRequest(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func handleRequest(ctx context.Context, encoderName string) error {
	var input request
	if err := json.NewDecoder(os.Stdin).Decode(&input); err != nil {
		return err
	}
	resources := model.Resources{EncoderOverride: encoderName, EncoderBackend: model.GoBackend}
	defer resources.Close()
	installation, err := resources.InstallEncoder(ctx, "")
	if err != nil {
		return err
	}
	encoder, err := resources.OpenEncoder(ctx, encoderName, embed.AllLayers)
	if err != nil {
		return err
	}
	tokenizerJSON, err := os.ReadFile(installation.Tokenizer)
	if err != nil {
		return err
	}
	tokenizer, err := subword.NewTokenizer(tokenizerJSON)
	if err != nil {
		return err
	}
	output := response{Installation: installation, Settings: encoder.GetIdentity().Settings}
	for _, text := range input.TokenizedTexts {
		output.IDs = append(output.IDs, tokenizer.EncodeText(text, output.Settings.GetMaxLength()).IDs)
	}
	embeddings, err := encoder.EmbedTexts(ctx, input.EmbeddedTexts...)
	if err != nil {
		return err
	}
	for _, embedding := range embeddings {
		output.Vectors = append(output.Vectors, embedding.Vector)
	}
	return json.NewEncoder(os.Stdout).Encode(output)
}
