package lineedit

import "bufio"

const (
	escape        = '\x1b'
	keyPasteStart = "\x1b[200~"
	keyPasteEnd   = "\x1b[201~"
	// maxSequence ends an escape sequence that has no end of its own.
	maxSequence = 16
)

// readKey returns one character or one escape sequence.
func readKey(in *bufio.Reader) (string, error) {
	r, _, err := in.ReadRune()
	// A terminal sends a sequence in one piece, so an escape with nothing behind it is the key itself.
	if err != nil || r != escape || in.Buffered() == 0 {
		return string(r), err
	}
	r, _, err = in.ReadRune()
	sequence := string(escape) + string(r)
	if r != '[' && r != 'O' {
		return sequence, err
	}
	for len(sequence) < maxSequence {
		r, _, err = in.ReadRune()
		if err != nil {
			return "", err
		}
		sequence += string(r)
		if r >= '@' {
			break
		}
	}
	return sequence, nil
}
