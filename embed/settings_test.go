package embed_test

import (
	"fmt"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/testutil"
)

type configFiles map[string]string

func (f configFiles) readFile(relativePath string) ([]byte, error) {
	if content, exists := f[relativePath]; exists {
		return []byte(content), nil
	}
	return nil, nil
}

const modulesJSON = `[{"path": "", "type": "sentence_transformers.models.Transformer"},
	{"path": "pool", "type": "sentence_transformers.models.Pooling"}, {"path": "2", "type": "sentence_transformers.models.Normalize"}]`

func TestReadSettings_ReadsDeclaredValues(t *testing.T) {
	for expected, files := range map[embed.Settings]configFiles{
		{}: {"tokenizer_config.json": `{"model_max_length": 512}`, "sentence_bert_config.json": `{"max_seq_length": 256}`},
		{Pooling: embed.CLSPooling, MaxLength: 512, Lowercase: true}: {
			"1_Pooling/config.json":     `{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}`,
			"sentence_bert_config.json": `{"max_seq_length": 512, "do_lower_case": true}`,
		},
		{Pooling: embed.MaxPooling, MaxLength: 128}: {
			"modules.json": modulesJSON, "pool/config.json": `{"pooling_mode": "max"}`, "tokenizer_config.json": `{"model_max_length": 128}`,
		},
		{Prefix: "query: "}: {
			"modules.json": modulesJSON, "pool/config.json": `{"pooling_mode": ["mean"]}`, "tokenizer_config.json": `{"model_max_length": 1e30}`,
			"config_sentence_transformers.json": `{"prompts": {"query": "query: ", "document": "passage: "}, "default_prompt_name": "query"}`,
		},
	} {
		actual, err := embed.ReadSettings(files.readFile)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, fmt.Sprint("settings of ", files), actual, expected)
	}
}

func TestReadSettings_RejectsUnsupportedConfiguration(t *testing.T) {
	for expected, files := range map[string]configFiles{
		"models.Dense":                {"modules.json": `[{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}]`},
		`["lasttoken"]`:               {"1_Pooling/config.json": `{"pooling_mode_lasttoken": true}`},
		`["cls_token" "mean_tokens"]`: {"1_Pooling/config.json": `{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": true}`},
		"include_prompt":              {"1_Pooling/config.json": `{"pooling_mode": "mean", "include_prompt": false}`},
		"maximum length is -1":        {"sentence_bert_config.json": `{"max_seq_length": -1}`},
		"invalid modules.json":        {"modules.json": "<html>"},
	} {
		_, err := embed.ReadSettings(files.readFile)
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestEncoder_AppliesSettings(t *testing.T) {
	backend := newLookupBackend()
	backend[1] = []float32{0, -1} // the start token
	// The hidden states are (0, -1), (3, 0), (0, 4), (3, 0) and (0, 0).
	for settings, expected := range map[embed.Settings]string{
		{}:                          "[0.89 0.45] false",
		{Pooling: embed.CLSPooling}: "[0.00 -1.00] false",
		{Pooling: embed.MaxPooling}: "[0.60 0.80] false",
		{Prefix: "outage "}:         "[0.65 0.76] false",
		{MaxLength: 4}:              "[0.71 0.71] true",
	} {
		encoder, err := embed.NewEncoder(newTokenizer(t), backend, embed.Identity{Settings: settings})
		testutil.RequireNoError(t, err)
		actual := embedTexts(t, encoder, "refund outage refund")[0]
		testutil.AssertEqual(t, fmt.Sprintf("embedding with %+v", settings), fmt.Sprintf("%.2f %t", actual.Vector, actual.Truncated), expected)
	}
	_, err := embed.NewEncoder(newTokenizer(t), backend, embed.Identity{Settings: embed.Settings{Pooling: "median"}})
	testutil.AssertErrorContains(t, err, `pooling is "median"`)
}
