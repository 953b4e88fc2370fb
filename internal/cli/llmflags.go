package cli

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/base/llm"
)

// llmFlags select the endpoint of prompt LFs. The API key has no flag, because other users can read a command line.
type llmFlags struct {
	url, model  string
	concurrency positiveInteger
}

func (l *llmFlags) addFlags(flags *pflag.FlagSet) {
	l.concurrency = llm.DefaultConcurrency
	flags.StringVar(&l.url, "llm-url", "", "base `URL` of the OpenAI-compatible API that prompt LFs send text to; its key is WEAKSTREAM_LLM_API_KEY")
	flags.StringVar(&l.model, "llm-model", "", "`name` of the model at --llm-url")
	flags.Var(&l.concurrency, "llm-concurrency", "maximum number of concurrent requests to --llm-url")
}

// configureLLM creates the LLM client, if the flags name an endpoint.
func (a *app) configureLLM() error {
	endpoint := llm.Endpoint{URL: a.llm.url, Model: a.llm.model, APIKey: os.Getenv("WEAKSTREAM_LLM_API_KEY"), Concurrency: int(a.llm.concurrency)}
	return a.resources.ConfigureLLM(endpoint, a.log)
}
