package regex

// AppendSpacedText appends text with a space on each side of every byte that is not an ASCII letter or
// digit. Every word boundary then has a space, so a substring search can distinguish "it" from "with".
// Adjacent spaces are merged, including a trailing space in dst. ASCII letters are lowercased, and ASCII whitespace becomes a space.
func AppendSpacedText(dst []byte, text string) []byte {
	for _, c := range []byte(text) {
		if isASCIIAlphanumeric(c) {
			dst = append(dst, c|0x20)
			continue
		}
		if len(dst) == 0 || dst[len(dst)-1] != ' ' {
			dst = append(dst, ' ')
		}
		if isSpace := '\t' <= c && c <= '\r' || '\x1c' <= c && c <= ' '; !isSpace {
			dst = append(dst, c, ' ')
		}
	}
	return dst
}

func isASCIIAlphanumeric(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 }
