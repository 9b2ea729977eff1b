package clients

import (
	"cmp"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

// Description is a profile as a reader or a script sees it.
type Description struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version"`
	// BasedOn is the profile whose rules come after its own, or "".
	BasedOn string `json:"basedOn,omitempty"`
	Evidence
	Transports []transcript.Transport `json:"transports"`
	Stateless  string                 `json:"stateless"` // whether it speaks 2026-07-28
	Remark     string                 `json:"remark,omitempty"`
	Rules      []RuleDescription      `json:"rules"`
}

// RuleDescription is a Rule in words.
type RuleDescription struct {
	About  string        `json:"about"`
	Effect string        `json:"effect"`
	Stage  finding.Stage `json:"stage,omitempty"` // if it is not that of the request which shows the fault
	Codes  []string      `json:"codes,omitempty"`
	Evidence
}

// Describe returns the profile in words.
func (p *Profile) Describe() Description {
	eras := map[Era]string{HandshakeOnly: "no", StatelessFirst: "yes", StatelessIfTurnedOn: "if turned on", EraUnknown: "not known"}
	effects := map[Effect]string{Refuses: "refuses", LosesItem: "loses the tool", Stops: "loses the server", Accepts: "accepts"}
	d := Description{Name: p.Name, Title: p.Title, Version: p.Version, Evidence: p.Evidence, Transports: p.Transports,
		Stateless: eras[p.Era], Remark: cmp.Or(p.Remark, p.Doubt)}
	if p.Base != nil {
		d.BasedOn = p.Base.Name
	}
	for _, r := range p.Rules {
		d.Rules = append(d.Rules, RuleDescription{r.About, effects[r.Effect], r.Stage, r.Codes, cmp.Or(r.Evidence, p.Evidence)})
	}
	return d
}

// Does returns the effect, with its stage if it has one.
func (r RuleDescription) Does() string {
	if r.Stage == "" {
		return r.Effect
	}
	return r.Effect + ", at " + string(r.Stage)
}
