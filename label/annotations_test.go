package label_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func readAnnotations(t *testing.T, text, value string) (string, error) {
	t.Helper()
	doc := tokenize.NewAnalyzer().NewDoc(text)
	testutil.RequireNoError(t, doc.SetTokens(strings.Fields(text), nil))
	annotations, err := label.ReadAnnotations(jsonpath.ParseValue(value), &doc, tokenize.Chars)
	var parts []string
	for _, annotation := range annotations {
		parts = append(parts, annotation.Type+":"+text[annotation.Start:annotation.End])
	}
	return strings.Join(parts, "|"), err
}

func TestReadAnnotations_DecodesEveryTagScheme(t *testing.T) {
	for scheme, tags := range map[string]string{
		"IOB1":  `["I-L","I-L","I-L","B-L","O","I-WORK-OF-ART"]`,
		"IOB2":  `["B-L","I-L","I-L","B-L","O","B-WORK-OF-ART"]`,
		"IOBES": `["B-L","I-L","E-L","S-L","O","S-WORK-OF-ART"]`,
		"BILOU": `["B-L","I-L","L-L","U-L","O","U-WORK-OF-ART"]`,
		"IOE2":  `["I-L","I-L","E-L","E-L","O","E-WORK-OF-ART"]`,
	} {
		actual, err := readAnnotations(t, "Rio de Janeiro Lima in Hamlet", tags)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, scheme, actual, "L:Rio de Janeiro|L:Lima|WORK-OF-ART:Hamlet")
	}
}

// The text has 2 code points, 3 UTF-16 code units and 5 bytes before "Bolt".
func TestReadAnnotations_ReadsSpansOfOtherTools(t *testing.T) {
	for name, spans := range map[string]string{
		"doccano and spaCy":       `[[7,11,"LOC"],[2,6,"ORG"]]`,
		"doccano relations":       `[{"start_offset":2,"end_offset":6,"label":"ORG"},{"start_offset":7,"end_offset":11,"label":"LOC"}]`,
		"Label Studio JSON-MIN":   `[{"start":2,"end":6,"text":"Bolt","labels":["ORG"]},{"start":7,"end":11,"labels":["LOC"]}]`,
		"Label Studio results":    `[{"type":"labels","value":{"start":2,"end":6,"labels":["ORG"]}},{"value":{"start":7,"end":11,"labels":["LOC"]}}]`,
		"Presidio, Transformers":  `[{"start":2,"end":6,"entity_type":"ORG"},{"start":7,"end":11,"entity_group":"LOC"}]`,
		"duplicates":              `[[2,6,"ORG"],[7,11,"LOC"],[2,6,"ORG"],[2,7,"ORG"]]`,
		"white space at the ends": `[[1,7,"ORG"],{"start":6,"end":11,"label":"LOC","text":"Lima"}]`,
		"UTF-16 offsets and text": `[{"start":3,"end":7,"label":"ORG","text":"Bolt"},{"start":8,"end":12,"label":"LOC","text":"Lima"}]`,
		"byte offsets and text":   `[{"start":5,"end":9,"label":"ORG","text":"Bolt"},{"start":10,"end":14,"label":"LOC","text":"Lima"}]`,
	} {
		actual, err := readAnnotations(t, "🚀 Bolt Lima", spans)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, name, actual, "ORG:Bolt|LOC:Lima")
	}
}

func TestReadAnnotations_RejectsInvalidSpans(t *testing.T) {
	for spans, expected := range map[string]string{
		`[0,5]`:       "BIO strings",
		`["O","PER"]`: "tag 1 is invalid",
		`["O","B-"]`:  "tag 1 is invalid",
		`[{"start":0,"end":4,"label":"A","text":"Lima"}]`: "differs from the text at its offsets",
		`[{"from":0,"to":4,"label":"A"}]`:                 "{start, end, label}",
		`[{"start":0,"end":4,"labels":["A","B"]}]`:        "exactly one label",
		`[[0,4,"A"],[4,5,"A"]]`:                           "span 1 contains only white space",
		`[[5,10,"A"]]`:                                    "invalid offsets",
	} {
		_, err := readAnnotations(t, "Bolt Lima", spans)
		testutil.AssertErrorContains(t, err, expected)
	}
}
