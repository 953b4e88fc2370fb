package tokenize_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

// Each text has a | at its sentence boundaries, which are written manually.
func TestDoc_FindsSentenceBoundaries(t *testing.T) {
	for _, annotatedText := range []string{
		"Read Vol. 2, pp. 10-12 and Sec. 4 first.| Then call ext. 4410.",
		"It weighs approx. 3 kg and costs approx. $40.| Ref. AB-12 is in Ch. IV of the manual.",
		"It took approx. four days, as in Eq. (2).| Send max. 5 files.",
		"It took 5 min.| 3 people left.| I like the app.| 5 stars.",
		"We ordered a figure.| 2 arrived.",
		"Problems:\n|* slow pages\n|* lost mail\r\n|  • nested item\n|Thanks for reading",
		"- a long item that\n  continues here\n|- another. |It has two sentences",
		"1) open the box\n|2) plug it in\n|10) wait",
		"Steps\n|1. Open it.\n|2. Close it. |Then wait.\n|2.1. Lock it.",
		"a. First point\n|b. Second point\n|(i) detail\n|(ii) more detail",
		"Do this: |1. Open it. |2. Close it. |3. Leave.",
		"1.First item\n|2.Second item\n|-third item\n|-fourth item",
		"Ask <b>Dr.</b> Ito about Thm. 2 and the $5 incl. VAT.| <i>Thanks.</i> |Bye",
		"How many? |3. |That is all.",
		"# Title\n|The body starts here.",
		"The total was\n20. |It was signed by\nJ. Smith at\n-5 degrees.",
		"هل الموقع معطل؟ |نعم۔ |شكرا",
		"Կայքը չի աշխատում։ |ሰላም ነው። |မင်္ဂလာပါ။ |ठीक है॥ |done",
		"彼は「行く。」|３．５キロです．|本当！？|はい｡|終",
		"The box came late.|Refund it!|Why?|Ask Dr.Ito at Shop.Com or https://a.example/?Id=1.Html now.",
		"<p>It broke</p>|<ul><li>No sound</li></ul>|It is bad.<br />|Fix it<br><br>|Now",
		"Left column" + strings.Repeat(" ", 300) + "|right column",
		"No title\r\r|Body\u2029|End",
	} {
		var actual, expected []string
		for sentence := range strings.SplitSeq(annotatedText, "|") {
			expected = append(expected, strings.TrimSpace(sentence))
		}
		doc := analyzer.NewDoc(strings.ReplaceAll(annotatedText, "|", ""))
		for _, sentence := range doc.Sentences() {
			actual = append(actual, sentence.Text())
		}
		testutil.AssertEqual(t, "sentences", strings.Join(actual, "|"), strings.Join(expected, "|"))
	}
}
