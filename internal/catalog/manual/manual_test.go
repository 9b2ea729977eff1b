package manual

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"
)

var pages = map[string]Manual{
	`.TH SAW "1" "May 2020" "woodwork 2.4"
.SH NAME
saw, rip \- cut \fBplanks\fR
to length
.SH OPTIONS
.TP
\fB\-f\fR, \fB\-\-fine\fR=\fI\,TEETH\/\fR
unlike \-\-rough
.TP
.BR \-q ", " \-\-quiet
.IP "\(bu" 4
\fB\-\-wet\fR/\fB\-w\fR: see \-\-dry
.SH COMMANDS
.IP "sharpen \fIblade\fR" 4`: {"cut planks to length", "2.4", []string{"sharpen"}, []string{"-f", "--fine", "-q", "--quiet", "--wet", "-w"}},
	`.SH "NAME"
saw \- cut planks
.SH "SAW COMMANDS"
.PP
\fBsaw-rip\fR(1)
.RS 4
.RE
.PP
\fBstart\fR \fIBLADE\fR\&...
.RS 4
.RE
.PP
\fBhammer\fR(1)
.RS 4
.RE
.PP
like so:
.RS 4`: {Description: "cut planks", Subcommands: []string{"rip", "start"}},
	".Sh NAME\n.Nm saw\n.Nd cut planks\n.Sh DESCRIPTION\n.It Fl f , Fl -fine Ar teeth\n": {Description: "cut planks", Flags: []string{"-f", "--fine"}},
}

var helps = map[string]Manual{
	"saw 1.0\nCuts planks\n\nUsage: saw [OPTIONS]\n\n\x1b[1mCommands:\x1b[0m\n  rip, r  Along the\n          grain\n  cross   Across\n\nOptions:\n  -f, --fine <N>  Not --rough\n": {
		Description: "Cuts planks", Subcommands: []string{"rip", "cross"}, Flags: []string{"-f", "--fine"}},
	"usage: saw [-h] {rip,cross} ...\n\nCuts planks\n\npositional arguments:\n  {rip,cross}\n": {
		Description: "Cuts planks", Subcommands: []string{"rip", "cross"}, Flags: []string{"-h"}},
	"saw: unknown option --help\n": {},
}

func TestPagesAndHelpTextsAreRead(t *testing.T) {
	for page, want := range pages {
		if got, _ := parsePage("saw", page, false); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for help, want := range helps {
		if got := ParseHelp("saw", help); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestVersionsAreFoundAmongWords(t *testing.T) {
	for text, want := range map[string]string{
		"git version 2.39.5": "2.39.5", "v20.1.0\n": "20.1.0", "jq-1.6": "1.6", "go version go1.22.1 linux/amd64": "1.22.1",
		"tmux 3.3a": "3.3a", "saw 2.0.0-rc.1 (abc)": "2.0.0-rc.1", "pip3.11 23.0": "23.0", "no such option": "",
	} {
		if got := Version(text); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestAPackedPageIsFoundThroughARedirectAndPastALongPreamble(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	for i := range 3000 {
		fmt.Fprintf(w, ".\\\" %d\n", i*7919)
	}
	fmt.Fprint(w, ".SH NAME\nsaw \\- cut planks\n.SH BUGS\n")
	w.Close()
	root := t.TempDir()
	section := filepath.Join(root, "share", "man", "man1")
	for _, err := range []error{
		os.MkdirAll(section, 0o755), os.WriteFile(filepath.Join(section, "saw.1.gz"), packed.Bytes(), 0o644),
		os.WriteFile(filepath.Join(section, "rip.1"), []byte(".so man1/saw.1\n"), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var r Reader
	links := []string{filepath.Join(root, "bin", "rip")}
	if r.Description(links) != "cut planks" || r.Read(links).Description != "cut planks" {
		t.Error(r.Description(links), r.Read(links))
	}
	if got := r.Description([]string{filepath.Join(root, "other", "bin", "saw")}); got != "" {
		t.Errorf("another copy got the page: %q", got)
	}
}

func FuzzAnyTextGivesPlainFields(f *testing.F) {
	for _, texts := range []map[string]Manual{pages, helps} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		page, _ := parsePage("saw", text, false)
		for _, m := range []Manual{page, ParseHelp("saw", text)} {
			if strings.ContainsFunc(fmt.Sprint(m), unicode.IsControl) {
				t.Errorf("%q", m)
			}
		}
	})
}
