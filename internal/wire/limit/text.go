package limit

import "unicode/utf8"

// Start returns up to n bytes of a text, and does not split a character.
func Start[T ~string | ~[]byte](text T, n int) T {
	if len(text) <= n {
		return text
	}
	for back := 1; n > 0 && back < utf8.UTFMax && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return text[:n]
}

// Text is Start with an ellipsis where something was cut.
func Text(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return Start(text, n) + "…"
}
