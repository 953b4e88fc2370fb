package embed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// DefaultMaxLength is the maximum number of tokens per text of an encoder that declares none.
const DefaultMaxLength = 256

// maxDeclaredLength excludes the placeholder of 1e30 that tokenizer_config.json has if the length is unknown.
const maxDeclaredLength = 1 << 17

// Settings are the parameters, other than the files, that determine an encoder's vectors. Each is omitted from a
// model file when it is zero.
type Settings struct {
	Layers  LayerLimit `json:"layers,omitzero"`
	Pooling Pooling    `json:"pooling,omitempty"`
	// Prefix is prepended to each text.
	Prefix string `json:"prefix,omitempty"`
	// Lowercase converts each text, with its prefix, to lower case before the tokenizer reads it.
	Lowercase bool `json:"lowercase,omitempty"`
	// MaxLength is 0 for DefaultMaxLength.
	MaxLength int `json:"max_length,omitempty"`
}

// GetMaxLength returns the maximum number of tokens encoded per text, including the two special tokens.
func (s Settings) GetMaxLength() int { return cmp.Or(s.MaxLength, DefaultMaxLength) }

func (s Settings) validateValues() error {
	if poolingFunctions[s.Pooling] == nil {
		return fmt.Errorf("pooling is %q, expected mean, cls or max", s.Pooling)
	}
	if s.GetMaxLength() <= specialTokenCount || s.GetMaxLength() > maxDeclaredLength {
		return fmt.Errorf("the maximum length is %d, expected %d to %d tokens", s.MaxLength, specialTokenCount+1, maxDeclaredLength)
	}
	return nil
}

// A ConfigReader returns the contents of a file of an encoder, by slash-separated relative path, or nil if it does not exist.
type ConfigReader func(relativePath string) ([]byte, error)

// decodeFile leaves target unchanged if the file does not exist.
func (readFile ConfigReader) decodeFile(relativePath string, target any) error {
	data, err := readFile(relativePath)
	if err != nil || data == nil {
		return err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return fmt.Errorf("invalid %s: %w", relativePath, err)
	}
	return nil
}

// ReadSettings returns the settings that an encoder declares in the files of the sentence-transformers library, or the
// zero Settings if it has none. It rejects a configuration whose vectors an Encoder cannot reproduce.
func ReadSettings(readFile ConfigReader) (settings Settings, err error) {
	modules := []struct{ Path, Type string }{{Path: "1_Pooling", Type: "Pooling"}}
	var declaredModules []struct{ Path, Type string }
	var prompts struct {
		Prompts     map[string]string `json:"prompts"`
		DefaultName string            `json:"default_prompt_name"`
	}
	if err := readFile.decodeFile("modules.json", &declaredModules); err != nil {
		return Settings{}, err
	}
	if err := readFile.decodeFile("config_sentence_transformers.json", &prompts); err != nil {
		return Settings{}, err
	}
	settings.Prefix = prompts.Prompts[prompts.DefaultName]
	if declaredModules != nil {
		modules = declaredModules
	}
	for _, module := range modules {
		switch module.Type[strings.LastIndex(module.Type, ".")+1:] {
		case "Transformer", "Normalize":
		case "Pooling":
			err = settings.readPooling(readFile, path.Join(module.Path, "config.json"))
		default:
			err = fmt.Errorf("modules.json has the module %s, expected only Transformer, Pooling and Normalize; use another encoder", module.Type)
		}
		if err != nil {
			return Settings{}, err
		}
	}
	if err := settings.readLength(readFile, declaredModules != nil); err != nil {
		return Settings{}, err
	}
	return settings, settings.validateValues()
}

// poolingsByMode has the supported values of pooling_mode, and the suffixes of the boolean keys that older versions use
// instead. Dividing by the square root of the length equals the mean after normalization.
var poolingsByMode = map[string]Pooling{
	"mean": MeanPooling, "mean_tokens": MeanPooling, "mean_sqrt_len_tokens": MeanPooling,
	"cls": CLSPooling, "cls_token": CLSPooling, "max": MaxPooling, "max_tokens": MaxPooling,
}

func (s *Settings) readPooling(readFile ConfigReader, relativePath string) error {
	var config map[string]any
	if err := readFile.decodeFile(relativePath, &config); err != nil || config == nil {
		return err
	}
	var modes []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if mode, isModeKey := strings.CutPrefix(key, "pooling_mode_"); isModeKey && config[key] == true {
			modes = append(modes, mode)
		}
	}
	if config["pooling_mode"] != nil {
		modes = strings.Fields(strings.Trim(fmt.Sprint(config["pooling_mode"]), "[]")) // a string or a list
	}
	pooling, isSupported := poolingsByMode[strings.Join(modes, " ")]
	if !isSupported {
		return fmt.Errorf("%s has the pooling modes %q, expected one of mean, cls and max; use another encoder", relativePath, modes)
	}
	if config["include_prompt"] == false {
		return fmt.Errorf("%s has include_prompt false, expected true; use another encoder", relativePath)
	}
	s.Pooling = pooling
	return nil
}

func (s *Settings) readLength(readFile ConfigReader, hasModules bool) error {
	var config struct {
		MaxLength int  `json:"max_seq_length"`
		Lowercase bool `json:"do_lower_case"`
	}
	if err := readFile.decodeFile("sentence_bert_config.json", &config); err != nil {
		return err
	}
	if config.MaxLength == 0 && hasModules { // recent versions store the length with the tokenizer
		var tokenizerConfig struct {
			MaxLength float64 `json:"model_max_length"`
		}
		if err := readFile.decodeFile("tokenizer_config.json", &tokenizerConfig); err != nil {
			return err
		}
		if tokenizerConfig.MaxLength <= maxDeclaredLength {
			config.MaxLength = int(tokenizerConfig.MaxLength)
		}
	}
	s.Lowercase = config.Lowercase
	if config.MaxLength != DefaultMaxLength {
		s.MaxLength = config.MaxLength
	}
	return nil
}
