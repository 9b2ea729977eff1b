package manual

import (
	"slices"
	"strings"
)

// parsePage reads a page written with the man or the mdoc macros. With summaryOnly it stops after
// the section NAME; complete reports whether it saw the end of that section.
func parsePage(name, source string, summaryOnly bool) (m Manual, complete bool) {
	var section, subsection, summary, synopsis string
	var atTag bool      // the next text heads a list item
	var atBullet bool   // the next text heads an item, if it is a flag
	var lastText string // DocBook's lists have no macro for that: the text before an indent is the head
	item := func(tag string) {
		words := strings.Fields(tag)
		switch {
		case len(words) == 0 || summaryOnly:
		case tag[0] == '-':
			m.addFlags(tag)
		case section == "DESCRIPTION" && len(words) == 1 && (strings.Contains(synopsis, "| "+tag+" ") || strings.Contains(synopsis, "{"+tag+" |")):
			m.addSubcommand(tag)
		case listsCommands(section) || listsCommands(subsection):
			if words[0] == name && len(words) > 1 {
				words = words[1:]
			}
			word, _, isReference := strings.Cut(words[0], "(")
			if rest, ok := strings.CutPrefix(word, name+"-"); ok || !isReference {
				m.addSubcommand(rest)
			}
		}
	}
	for line := range strings.Lines(source) {
		macro, text := splitMacro(line)
		if summaryOnly && section != "NAME" && macro != "SH" && macro != "Sh" {
			continue
		}
		switch macro {
		case "TH":
			if arguments := macroArguments(text); len(arguments) > 3 && !strings.HasPrefix(arguments[3], "perl v") {
				m.Version = Version(unescape(arguments[3]))
			}
		case "SH", "Sh":
			if section == "NAME" {
				complete = true
				if summaryOnly {
					return Manual{Description: describe(summary)}, true
				}
			}
			section, subsection = strings.ToUpper(unescape(strings.Join(macroArguments(text), " "))), ""
		case "SS", "Ss":
			subsection = text
		case "Nd":
			summary = " - " + unescape(strings.Trim(text, `"`))
		case "TP", "TQ":
			atTag = true
		case "PP", "P", "LP", "sp":
			lastText, atTag = "", false
		case "HP":
			atTag = section != "SYNOPSIS"
		case "RS":
			if len(lastText) < 120 && !endsSentence(lastText) {
				item(lastText)
			}
			lastText = ""
		case "IP":
			if arguments := macroArguments(text); len(arguments) > 0 {
				item(unescape(arguments[0]))
				atBullet = unescape(arguments[0]) == ""
			}
		case "It":
			item(mdocText(text))
		case "", "B", "I", "BR", "BI", "IR", "RB", "RI", "IB":
			if len(macro) == 1 {
				text = strings.Join(macroArguments(text), " ")
			} else if macro != "" {
				text = strings.Join(macroArguments(text), "")
			}
			text = unescape(text)
			head, _, _ := strings.Cut(text, ":")
			switch {
			case section == "NAME" && subsection == "" && len(summary) < 4096:
				summary += " " + text
			case section == "SYNOPSIS" && len(synopsis) < 4096:
				synopsis += " " + text
			case atTag:
				item(text)
			case atBullet && strings.HasPrefix(head, "-"):
				item(head)
			}
			atTag, atBullet = false, false
			if lastText == "" {
				lastText = text
			} else {
				lastText = "." // a paragraph of several lines heads nothing
			}
		}
	}
	m.Description = describe(summary)
	return m, complete
}

func endsSentence(text string) bool {
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "...")
}

// describe drops the names from "ls, dir - list files".
func describe(summary string) string {
	for _, dash := range []string{" - ", " -- ", " — "} {
		if _, description, ok := strings.Cut(summary, dash); ok {
			return Line(description)
		}
	}
	return ""
}

func splitMacro(line string) (macro, text string) {
	line = strings.TrimRight(line, "\r\n")
	if line == "" || line[0] != '.' && line[0] != '\'' {
		return "", line
	}
	macro, text, _ = strings.Cut(strings.TrimSpace(line[1:]), " ")
	if macro == "" {
		return ".", ""
	}
	return macro, text
}

func macroArguments(text string) (arguments []string) {
	text = strings.ReplaceAll(text, `\ `, `\~`)
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		var argument string
		if text[0] == '"' {
			argument, text, _ = strings.Cut(text[1:], `"`)
		} else {
			argument, text, _ = strings.Cut(text, " ")
		}
		arguments = append(arguments, argument)
	}
	return arguments
}

// mdocText turns "Fl a , Fl -all" into "-a , --all".
func mdocText(text string) string {
	var out strings.Builder
	for word := range strings.FieldsSeq(text) {
		if word == "Fl" {
			out.WriteByte('-')
		} else if !slices.Contains([]string{"Cm", "Ic", "Nm", "Xo", "Sy", "Li"}, word) {
			out.WriteString(word + " ")
		}
	}
	return unescape(out.String())
}

// unescape resolves the escapes of roff, and drops those that only change the look.
func unescape(text string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, `\`)
		out.WriteString(before)
		if rest == "" || rest[0] == '"' {
			return strings.TrimSpace(out.String())
		}
		var name string
		text = rest[1:]
		switch rest[0] {
		case '-':
			out.WriteByte('-')
		case ' ', '~':
			out.WriteByte(' ')
		case 'e', '\\':
			out.WriteByte('\\')
		case 'f', 'm', 'n':
			_, text = escapeName(text)
		case 's':
			_, text = escapeName(strings.TrimLeft(text, "+-"))
		case '*':
			name, text = escapeName(text)
		case '(', '[':
			name, text = escapeName(rest)
		}
		switch name {
		case "em", "en", "hy", "mi", "--":
			out.WriteByte('-')
		case "aq", "Aq", "cq", "oq":
			out.WriteByte('\'')
		case "dq", "lq", "rq", `L"`, `R"`:
			out.WriteByte('"')
		}
	}
}

// escapeName reads "x", "(xy" or "[long]".
func escapeName(text string) (name, rest string) {
	switch {
	case text == "":
		return "", ""
	case text[0] == '[':
		name, rest, _ = strings.Cut(text[1:], "]")
		return name, rest
	case text[0] == '(' && len(text) >= 3:
		return text[1:3], text[3:]
	}
	return text[:1], text[1:]
}
