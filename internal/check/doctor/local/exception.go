package local

import "slices"

// LastException returns the last exception in a process's output, and a few lines that show it with its place.
// Without one, exception is "" and the excerpt is the end of the output.
func LastException(lines []string) (exception, excerpt string) {
	lines = lines[max(0, len(lines)-linesRead):]
	for i, line := range slices.Backward(lines) {
		exception = exceptionIn(line)
		if exception != "" && !afterTheFact().MatchString(line) && !reportsChild(exception) {
			return exception, around(lines, i)
		}
	}
	return "", lastLines(lines)
}
