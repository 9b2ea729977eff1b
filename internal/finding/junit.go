package finding

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"

	"mcpscope/internal/text/terminal"
)

// junit writes one suite with a test case for each finding. JUnit has no warnings, so one is a
// passed case with output, unless warnings fail the run. An accepted finding is a skipped case.
func (r *Report) junit(failOn FailOn) string {
	var cases strings.Builder
	failures, skips, seconds, names := 0, 0, 0.0, map[string]int{}
	for _, f := range FailuresFirst(r.Findings) {
		// CI systems merge cases that have one name.
		name, class, position := strings.TrimSpace(f.Code+" "+f.place()), "mcpscope."+cmp.Or(f.Group, "findings"), ""
		// A test keeps its name whether it passes or fails, so that a CI system can follow it from run to run.
		if f.File != "" {
			name, class, position = f.Title, f.File, fmt.Sprintf(` file="%s" line="%d"`, xmlText(f.File), f.Line)
		}
		key := f.File + "\n" + name
		names[key]++
		if names[key] > 1 {
			name = fmt.Sprintf("%s (%d)", name, names[key])
		}
		seconds += f.Seconds
		var body textWriter
		body.writeIndented("", "", f.Label()+": "+f.Title)
		if rank(f) == warnedBySDK {
			body.writeIndented("", "", SDKHeading+". "+SDKRemark(f.SDK))
		}
		body.details(f, "")
		text := xmlText(escapeCICommands(body.String()))
		fmt.Fprintf(&cases, "    <testcase name=\"%s\" classname=\"%s\"%s time=\"%s\">\n      ", xmlText(name), xmlText(class), position, junitTime(f.Seconds))
		switch {
		case f.Accepted != "":
			skips++
			fmt.Fprintf(&cases, `<skipped message="%s"/>`, xmlText("Accepted ("+f.Accepted+"): "+f.Title))
		case f.Status == Fail || f.countsAsWarning() && failOn == FailOnWarnings || r.failsNamedClient(f):
			failures++
			fmt.Fprintf(&cases, `<failure message="%s" type="%s">%s</failure>`, xmlText(f.Title), xmlText(f.Code), text)
		case f.Status == Pass || f.Status == Warn:
			fmt.Fprintf(&cases, "<system-out>%s</system-out>", text)
		default:
			skips++
			fmt.Fprintf(&cases, `<skipped message="%s"/>`, xmlText(strings.TrimSpace(f.Title+" "+f.Detail)))
		}
		cases.WriteString("\n    </testcase>\n")
	}

	var b strings.Builder
	counts := fmt.Sprintf(`tests="%d" failures="%d" errors="0" skipped="%d" time="%s"`, len(r.Findings), failures, skips, junitTime(seconds))
	fmt.Fprintf(&b, "%s<testsuites name=\"%s\" %s>\n", xml.Header, xmlText(cmp.Or(r.Title, "mcpscope")), counts)
	fmt.Fprintf(&b, "  <testsuite name=\"%s\" %s>\n    <properties>\n", xmlText(r.Target), counts)
	properties := append(r.facts(), fact{"Overall", string(r.Overall)}, fact{"Root cause", r.RootCause}, fact{requiredLabel, r.requiredFailures()})
	for _, v := range r.Clients {
		properties = append(properties, fact{"Client " + v.Name, v.markedLabel(r.Required)})
	}
	if r.Stopped {
		properties = append(properties, fact{"Stopped", "true"})
	}
	for _, f := range nonEmpty(properties...) {
		fmt.Fprintf(&b, "      <property name=\"%s\" value=\"%s\"/>\n", xmlText(f.label), xmlText(f.value))
	}
	return b.String() + "    </properties>\n" + cases.String() + "  </testsuite>\n</testsuites>\n"
}

func junitTime(seconds float64) string {
	return strconv.FormatFloat(math.Round(seconds*1000)/1000, 'f', -1, 64)
}

// xmlText escapes text for an attribute or an element. Line ends are escaped too, so the text
// never starts a line of the output.
func xmlText(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(terminal.Safe(text))) // a Builder never fails
	return strings.ReplaceAll(b.String(), "##", "#&#35;")
}
