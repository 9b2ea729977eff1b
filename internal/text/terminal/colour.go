package terminal

import (
	"iter"
	"strconv"
	"strings"
)

// Look is how a terminal would draw a piece of text. Backgrounds are left out, since they could hide it.
type Look struct {
	Colour                       string // red, green, yellow, blue, magenta, cyan or grey; "" for the usual one
	Bold, Dim, Italic, Underline bool
}

// Looks yields the pieces of a text between its ANSI sequences, each with the look that those give it.
func Looks(text string) iter.Seq2[string, Look] {
	return func(yield func(string, Look) bool) {
		var look Look
		for strings.Contains(text, "\x1b") {
			at := ansiSequence().FindStringIndex(text)
			if at == nil {
				break
			}
			if at[0] > 0 && !yield(text[:at[0]], look) {
				return
			}
			if sequence := text[at[0]:at[1]]; strings.HasPrefix(sequence, "\x1b[") && strings.HasSuffix(sequence, "m") {
				look.apply(sequence[2 : len(sequence)-1])
			}
			text = text[at[1]:]
		}
		if text != "" {
			yield(text, look)
		}
	}
}

// colours are in the order of their codes, in which bit 0 is red, bit 1 green and bit 2 blue.
var colours = [8]string{"grey", "red", "green", "yellow", "blue", "magenta", "cyan", ""}

func (l *Look) apply(parameters string) {
	var codes []int
	for text := range strings.SplitSeq(strings.ReplaceAll(strings.ReplaceAll(parameters, "::", ":"), ":", ";"), ";") {
		code, _ := strconv.Atoi(text) // an empty one means 0
		codes = append(codes, code)
	}
	for ; len(codes) > 0; codes = codes[1:] {
		switch code := codes[0]; {
		case code == 0:
			*l = Look{}
		case code == 1:
			l.Bold = true
		case code == 2:
			l.Dim = true
		case code == 22:
			l.Bold, l.Dim = false, false
		case code == 3 || code == 23:
			l.Italic = code == 3
		case code == 4 || code == 24:
			l.Underline = code == 4
		case code >= 30 && code <= 37 || code >= 90 && code <= 97:
			l.Colour = colours[code%10]
		case code == 39:
			l.Colour = ""
		case code == 38 || code == 48 || code == 58:
			colour, used := extendedColour(codes[1:])
			if code == 38 {
				l.Colour = colour
			}
			codes = codes[used:]
		}
	}
}

// extendedColour reads "5;N" or "2;R;G;B" as the nearest of the basic colours.
func extendedColour(codes []int) (colour string, used int) {
	switch {
	case len(codes) >= 4 && codes[0] == 2:
		return nearestColour(codes[1], codes[2], codes[3]), 4
	case len(codes) < 2 || codes[0] != 5:
		return "", len(codes)
	case codes[1] < 16:
		return colours[codes[1]&7], 2
	case codes[1] < 232:
		cube := codes[1] - 16
		return nearestColour(cube/36*51, cube/6%6*51, cube%6*51), 2
	}
	return "grey", 2
}

func nearestColour(rgb ...int) string {
	low, high, bits := min(rgb[0], rgb[1], rgb[2]), max(rgb[0], rgb[1], rgb[2]), 0
	if high-low < 40 {
		return colours[min(1, low/200)*7]
	}
	for i, part := range rgb {
		if 2*part > low+high {
			bits |= 1 << i
		}
	}
	return colours[bits]
}
