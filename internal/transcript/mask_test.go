package transcript_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"mcpscope/internal/transcript"
)

func record(ctx context.Context, hide []string, request transcript.Request, response transcript.Response) *transcript.Entry {
	memory := &transcript.Memory{}
	recorder := transcript.NewRecorder(memory, transcript.RecorderOptions{})
	recorder.Secrets().Add(hide...)
	recording := recorder.Begin(ctx, transcript.Entry{Transport: transcript.HTTP, Request: request})
	body := response.Body
	response.Body = nil
	recording.Respond(response, transcript.Timings{}, false)
	recording.Finish(transcript.End{Body: body})
	return memory.Entries()[0]
}

func TestOAuthExchangeIsMaskedBeforeTheSink(t *testing.T) {
	request := transcript.Request{Header: transcript.Header{{Name: "Authorization", Value: "Basic S3CRET"}, {Name: "Cookie", Value: "a=S3CRET"}, {Name: "X-Api-Key S3CRET"}},
		Body: []byte("grant_type=authorization_code&code=S3CRET&code_verifier=S3CRET")}
	e := record(transcript.WithPurpose(context.Background(), transcript.OAuth), nil, request, transcript.Response{Status: 200,
		Header: transcript.Header{{Name: "Set-Cookie", Value: "a=S3CRET"}, {Name: "WWW-Authenticate", Value: `Bearer scope="read"`}},
		Body:   []byte(`{"access_token" : "S3\"CRET", "token_type":"Bearer", "refresh_token":"S3CRET`)})
	all := fmt.Sprintf("%v %s %v %s", e.Request.Header, e.Request.Body, e.Response.Header, e.Response.Body)
	if strings.Contains(all, "CRET") || !strings.Contains(all, `scope="read"`) || !strings.Contains(all, `"token_type":"Bearer"`) || !strings.Contains(all, "Basic ***") {
		t.Error(all)
	}
	if request.Header[0].Value != "Basic S3CRET" {
		t.Error("the caller's header was changed")
	}
}

func TestMCPBodiesAreVerbatimButARefusalDoesNotRepeatTheToken(t *testing.T) {
	const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"token":"my-argument"}}}`
	e := record(context.Background(), []string{"S3CRET-token"}, transcript.Request{Body: []byte(body)},
		transcript.Response{Status: 401, Body: []byte("bad token S3CRET-token"), Header: transcript.Header{{Name: "X-Echo", Value: "S3CRET-token"}}})
	if string(e.Request.Body) != body || string(e.Response.Body) != "bad token ***" || e.Response.Header.Get("x-echo") != "***" || e.Outcome != transcript.NotAuthorized {
		t.Errorf("%+v %+v", e, e.Response)
	}
}

func TestCurlLineSendsTheSameRequest(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		t.Skip("curl is not installed")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s|%s|%s|%s|%s", r.Method, r.URL.RawQuery, r.Header.Get("Authorization"), r.Header.Get("X-Odd"), body)
	}))
	defer server.Close()
	const odd = "it's $(touch x) `y` \\ \"z\" !"
	for name, body := range map[string]string{
		"quotes": `{"jsonrpc":"2.0","method":"m","params":["` + `'$(id)' *** größe` + `"]}`,
		"bytes":  "-%s\x00\xff\\n\r\n",
		"large":  "@" + strings.Repeat("a", 200<<10),
	} {
		e := record(context.Background(), nil, transcript.Request{Method: "POST", URL: server.URL + "/?a=[1]&token=old", Body: []byte(body),
			Header: transcript.Header{{Name: "Authorization", Value: "Bearer old"}, {Name: "X-Odd", Value: odd}}}, transcript.Response{})
		line, variables := transcript.Curl(e)
		shell := exec.Command("sh")
		shell.Stdin, shell.Dir, shell.Env = strings.NewReader(line), t.TempDir(), append(os.Environ(), "MCP_TOKEN=q", "MCP_BEARER_TOKEN=new")
		got, err := shell.Output()
		if want := "POST|a=[1]&token=q|Bearer new|" + odd + "|" + body; string(got) != want || err != nil || fmt.Sprint(variables) != "[MCP_TOKEN MCP_BEARER_TOKEN]" {
			t.Errorf("%s: got %.200q, %v, %v", name, got, err, variables)
		}
	}
}
