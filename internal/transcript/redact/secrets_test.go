package redact_test

import (
	"testing"

	"mcpscope/internal/transcript/redact"
)

func TestASecretIsMaskedInAJSONPointer(t *testing.T) {
	for secret, escaped := range map[string]string{
		"s3cr3tVALUE/abc+123XYZ": "s3cr3tVALUE~1abc+123XYZ",
		"s3cr3t~VALUE/~1abc":     "s3cr3t~0VALUE~1~01abc",
		`s3cr3t"VALUE/abc`:       `s3cr3t\"VALUE~1abc`,
	} {
		var secrets redact.Secrets
		secrets.Add(secret)
		if got, want := secrets.Text("/properties/"+escaped+"/type"), "/properties/"+redact.Masked+"/type"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
