package subword

import "github.com/weakstream/weakstream/embed"

// encodeTruncated returns the result of encodeAll, which ends with the end token, truncated to maxLength IDs. It
// tokenizes only a prefix of a long text. The prefix has a margin of tokens beyond maxLength, because the tokens of the
// last word can differ from those of the entire text.
func encodeTruncated(text string, maxLength int, encodeAll func(text string) []int64) embed.Encoding {
	const marginTokenCount, initialBytesPerToken = 128, 6
	for byteCount := initialBytesPerToken * (maxLength + marginTokenCount); ; byteCount *= 2 {
		ids := encodeAll(text[:min(byteCount, len(text))])
		if byteCount < len(text) && len(ids) <= maxLength+marginTokenCount {
			continue
		}
		return embed.Encoding{IDs: append(ids[:min(len(ids), maxLength)-1], ids[len(ids)-1]), Truncated: len(ids) > maxLength}
	}
}
