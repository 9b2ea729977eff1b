package views

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"iter"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/reading"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Call is a call with what its page shows around it.
type Call struct {
	calls.Status
	Questions []Question
	Command   string // the shell line that makes it; may be empty
	Shown     int    // how many bytes of each text to show
	Log       CallLog
	// OnScreen says that the browser shows this result already, so that a live update need not draw it.
	OnScreen bool

	Reading Reading
	// Filtered is what Reading's jq filter gives for its part, or else FilterErr says why it gives nothing.
	Filtered  reading.Document
	FilterErr error
}

// CallLog is the newest lines that the server wrote during a call.
type CallLog struct {
	Lines []eventlog.Line
	Total int
}

func callVerdict(k calls.Status) verdict {
	if k.Running {
		return verdict{Busy, "Running"}
	}
	v := outcomeVerdict(k.Result.Outcome)
	if v.tone == Good && slices.ContainsFunc(k.Result.Findings, func(f finding.Finding) bool { return f.Status == finding.Fail || len(f.Breaks) > 0 }) {
		v.tone = Warn // the findings follow it
	}
	return v
}

func outcomeVerdict(outcome transcript.Outcome) verdict {
	switch outcome {
	case transcript.OK:
		return verdict{Good, "Result"}
	case transcript.ToolError:
		return verdict{Warn, "Tool error (isError)"}
	case transcript.InvalidResult:
		return verdict{Bad, "Invalid result"}
	case transcript.RPCError:
		return verdict{Bad, "JSON-RPC error"}
	case transcript.NotAuthorized:
		return verdict{Bad, "Not authorized"}
	case transcript.NoReply:
		return verdict{Broken, "No reply"}
	case transcript.Cancelled:
		return verdict{Plain, "Cancelled"}
	case transcript.Failed, transcript.HTTPError:
		return verdict{Broken, "Transport failure"}
	}
	return verdict{Plain, "Not completed"}
}

func (k Call) link(ctx context.Context, p Page, path string, query ...string) string {
	return p.In(ctx, "/calls/"+k.ID+path, query...)
}

// code gives a text of the call its links. part is its path under the call's.
func (k Call) code(ctx context.Context, p Page, c Code, part string) Code {
	c.Shown, c.Download = cmp.Or(c.Shown, k.Shown), k.link(ctx, p, "/"+part)
	if more := MoreShown(k.Shown); more != "" {
		c.More = k.link(ctx, p, "", "show", more)
	}
	return c
}

// mayHaveRun reports whether sending the call again could do its work twice.
func (k Call) mayHaveRun() bool {
	e := asTransportError(k.Err)
	return e != nil && e.MayHaveRun()
}

// linesPerCode is how many findings of one code a box lists.
const linesPerCode = 50

// MergeFindings gives the faults with one code and one fix one box, with a line each that starts with its place. subject is
// what the page is about, if anything.
func MergeFindings(findings []finding.Finding, subject string) []finding.Finding {
	merged := finding.Fold(findings, linesPerCode, subject)
	for i, f := range merged {
		if strings.HasPrefix(f.Code, "output-") {
			// Its detail says both.
			merged[i].Expected, merged[i].Found = "", ""
		}
	}
	return merged
}

// brokenBy names the clients that any of the findings breaks.
func brokenBy(findings []finding.Finding) string {
	var all finding.Finding
	for _, f := range findings {
		all.Breaks = append(all.Breaks, f.Breaks...)
	}
	return all.BrokenClients()
}

// block is a content.Block, ready to show.
type block struct {
	content.Block
	link    string // to its bytes
	code    Code   // if it is text, or of no known kind
	media   string // if it is an image or a sound that is safe to show
	size    int
	problem string
	viewer  *viewer // if it can be read in more than one way
}

// maxBlocks and blockBudget bound what a page shows of a result with many blocks.
const (
	maxBlocks   = 50
	blockBudget = 4
)

// blocks prepares the first blocks for a page, with no links to their bytes, and counts them all.
func blocks(all iter.Seq[content.Block], shown int) (prepared []block, total int) {
	most, budget := maxBlocks*max(1, shown/DefaultShown/8), blockBudget*shown
	for b := range all {
		total++
		if total > most {
			continue
		}
		p := block{Block: b}
		share := max(512, min(shown, budget))
		switch {
		case b.Text.Exists():
			text := b.Text.TextBytes()
			p.code, p.size = Code{Text: text, JSON: looksLikeJSON(text)}, len(text)
		case b.Data.Exists():
			p.describeData()
		case !b.IsLink():
			p.code = PrettyJSON("", b.Raw)
		}
		budget -= min(share, len(p.code.Text))
		p.code.Shown = share
		prepared = append(prepared, p)
	}
	return prepared, total
}

// describeData looks at the start only; a large blob is decoded when it is fetched.
func (b *block) describeData() {
	const sample = 96
	start, cut := b.Data.TextStart(2 * sample)
	var data []byte
	var err error
	if cut {
		data, err = base64.StdEncoding.DecodeString(string(start[:min(len(start), sample)&^3]))
		b.size = b.DataSize()
	} else {
		data, err = b.Bytes()
		b.size = len(data)
	}
	b.media = content.Media(data)
	switch {
	case err != nil:
		b.problem = "Its data is not valid Base64." + pick(strings.HasPrefix(string(start), "data:"), " It is a data: URL; send the Base64 alone.", "")
	case b.media == "" && strings.Contains(b.MIMEType, "svg"):
		b.problem = "SVG can hold script, so it is not drawn."
	case b.media == "" && b.Type != "resource":
		b.problem = "Its bytes are not in any " + b.Type + " format that can be shown."
	}
}

func (k Call) blocks(ctx context.Context, p Page) (prepared []block, total int, wellFormed bool) {
	all, wellFormed := content.Of(k.Request.Method, k.Result.Value)
	prepared, total = blocks(all, k.Shown)
	for i := range prepared {
		b, part := &prepared[i], "content/"+strconv.Itoa(i)
		b.code.ID = reading.BlockPart(i)
		b.link, b.code = k.link(ctx, p, "/"+part), k.code(ctx, p, b.code, part)
		json := rawjson.Container(b.code.Text)
		if b.Data.Exists() {
			json = reading.JSONIn(b.Block)
			b.code.Text = json
		}
		if b.Text.Exists() || b.Data.Exists() && json.Exists() {
			b.viewer = k.viewerOf(ctx, p, b.code.ID, json, b.code, b.MIMEType)
		}
	}
	return prepared, total, wellFormed
}

// structuredViewer returns nil if the result has no structuredContent.
func (k Call) structuredViewer(ctx context.Context, p Page) *viewer {
	json := k.Result.Value.Get("structuredContent")
	return k.viewerOf(ctx, p, reading.Structured, json, k.code(ctx, p, Code{Text: json, JSON: true}, "response"), "")
}

// chosenViewer returns that of the part which Reading names, or nil.
func (k Call) chosenViewer(ctx context.Context, p Page) *viewer {
	index, isBlock := reading.BlockIndex(k.Reading.Part)
	if !isBlock {
		return k.structuredViewer(ctx, p)
	}
	if prepared, _, _ := k.blocks(ctx, p); index < len(prepared) {
		return prepared[index].viewer
	}
	return nil
}

// repeatsText reports whether structuredContent only says what the first block says, as the spec recommends.
func repeatsText(structured rawjson.Value, all []block) bool {
	if len(all) != 1 || !all[0].Text.Exists() && all[0].viewer == nil {
		return false
	}
	if wrapped := structured.Get("result"); wrapped.IsString() && structured.Len() == 1 && wrapped.Equal(all[0].Text) {
		return true
	}
	if all[0].viewer == nil || !all[0].viewer.isJSON {
		return false
	}
	text := rawjson.Value(bytes.TrimSpace(all[0].code.Text))
	// FastMCP wraps what is not an object.
	return bytes.Equal(text.Compact(), structured.Compact()) || structured.Len() == 1 && bytes.Equal(text.Compact(), structured.Get("result").Compact())
}

// exchange returns the id of the entry that ended the call, or "".
func (k Call) exchange() string {
	if len(k.Result.Entries) == 0 {
		return ""
	}
	return k.Result.Entries[len(k.Result.Entries)-1]
}
