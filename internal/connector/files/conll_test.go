package files_test

import "testing"

func TestReadCoNLL_DistinguishesCommentsFromTokens(t *testing.T) {
	options := newOptions()
	assertRecords(t, options, "comments.conll", "# a header\n\n# page 2\n#note\n# newdoc\nReno B-PLACE\n# a remark inside\n",
		`6 {"text":"Reno","tokens":["Reno"],"tags":["B-PLACE"]}`)
	assertRecords(t, options, "hashtags.conll", "#reno\tB-PLACE\n#\tO\n1\tO\n\n# O\n",
		`1 {"text":"#reno # 1","tokens":["#reno","#","1"],"tags":["B-PLACE","O","O"]}`, `5 {"text":"#","tokens":["#"],"tags":["O"]}`)
	assertRecords(t, options, "untagged.conll", "# page 2\n#reno\nis\n\n#a\n", `2 {"text":"#reno is","tokens":["#reno","is"]}`, `5 {"text":"#a","tokens":["#a"]}`)
}

func TestReadCoNLL_PreservesSpacesInTokensAndEntities(t *testing.T) {
	options := newOptions()
	options.EntityNames = []string{"Due Date", "ZIP_CODE"}
	assertRecords(t, options, "spaces.conll", "1 May\tB-Due Date\n2027 I-Due_Date\n9\t\tB-ZIP_CODE \t\n",
		`1 {"text":"1 May 2027 9","tokens":["1 May","2027","9"],"tags":["B-Due Date","I-Due Date","B-ZIP_CODE"]}`)
}

func TestReadCoNLL_SkipsIndexColumn(t *testing.T) {
	options := newOptions()
	assertRecords(t, options, "tree.conllu", "# text = Reno's\n1-2\tReno's\t_\t_\t_\t_\t_\t_\t_\t_\n"+
		"1\tReno\tReno\tPROPN\tNNP\t_\t0\troot\t_\tSpaceAfter=No|NER=B-PLACE\n2\t's\t's\tPART\t_\t_\t1\tcase\t_\t_\n2.1\tis\tbe\tAUX\t_\t_\t_\t_\t_\t_\n\n"+
		"1\t7\t7\tNUM\tCD\t_\t0\troot\t_\tSpaceAfter=No\n",
		`2 {"text":"Reno 's","tokens":["Reno","'s"],"pos":["NNP","PART"],"tags":["B-PLACE","O"]}`, `7 {"text":"7","tokens":["7"],"pos":["CD"]}`)
	assertRecords(t, options, "nested.iob2", "#\tsource\t[2027]\n1\tin\tO\tO\n2\tReno\tB-PLACE\tO\n\nis\tO\n",
		`2 {"text":"in Reno","tokens":["in","Reno"],"tags":["O","B-PLACE"]}`,
		"5 undecodable: line 5 does not start with an index and a token, as the lines of the first sentence do")
	assertRecords(t, options, "pos.conll", "0 Reno NNP B-PLACE\n", `1 {"text":"Reno","tokens":["Reno"],"pos":["NNP"],"tags":["B-PLACE"]}`)
	assertRecords(t, options, "numbers.conll", "1 CD O\n2 CD O\n", `1 {"text":"1 2","tokens":["1","2"],"pos":["CD","CD"],"tags":["O","O"]}`)
}
