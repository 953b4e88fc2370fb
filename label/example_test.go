package label_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func Example() {
	config := label.Config{Classes: []string{"billing", "other"}, Entities: []string{"ORDER"}}
	set, err := label.CompileSet(config, []label.Spec{
		{Name: "refund", Label: "billing", Keywords: []string{"refund", "charged twice"}},
		{Name: "order_number", Label: "ORDER", Regex: `\b[A-Z]{2}-\d{5}\b`, CaseSensitive: true},
	})
	if err != nil {
		log.Fatal(err)
	}

	votes, err := set.ApplyLFs(context.Background(), &label.Input{Doc: tokenize.NewAnalyzer().NewDoc("Please refund order AB-12345.")})
	if err != nil {
		log.Fatal(err)
	}
	for _, vote := range votes.Classes {
		fmt.Println(set.ListLFs()[vote.LF].Name, config.Classes[vote.Class])
	}
	for _, vote := range votes.Spans {
		fmt.Println(set.ListLFs()[vote.LF].Name, config.Entities[vote.Label-1], votes.Tokens[vote.Start].Text)
	}
	// Output:
	// refund billing
	// order_number ORDER AB-12345
}

// A Go function is registered in Config.Funcs, and a Spec references it by name and version.
func ExampleFunc() {
	config := label.Config{
		Classes: []string{"urgent", "normal"},
		Funcs: map[string]label.Func{"is_premium_exclamation": {
			Version: "1",
			Match: func(text label.Text) bool {
				return text.Field("customer.plan") == "premium" && strings.HasSuffix(text.Text(), "!")
			},
		}},
	}
	set, err := label.CompileSet(config, []label.Spec{{Name: "premium", Label: "urgent", Func: "is_premium_exclamation", Version: "1"}})
	if err != nil {
		log.Fatal(err)
	}

	analyzer := tokenize.NewAnalyzer()
	for _, record := range []string{`{"customer":{"plan":"premium"}}`, `{"customer":{"plan":"free"}}`} {
		votes, err := set.ApplyLFs(context.Background(), &label.Input{Doc: analyzer.NewDoc("The site is down!"), JSON: record})
		if err != nil {
			log.Fatal(err)
		}
		if len(votes.Classes) == 0 {
			fmt.Println("abstain")
		} else {
			fmt.Println(config.Classes[votes.Classes[0].Class])
		}
	}
	// Output:
	// urgent
	// abstain
}
