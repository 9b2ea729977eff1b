package finding

import "slices"

// Masked returns the finding with mask applied to each text that may quote a server or a target.
func (f Finding) Masked(mask func(string) string) Finding {
	f.Notes = slices.Clone(f.Notes)
	for _, text := range []*string{&f.Title, &f.Detail, &f.Fix, &f.Subject, &f.Pointer, &f.Expected, &f.Found, &f.Excerpt, &f.Remedy.Value, &f.Test} {
		*text = mask(*text)
	}
	if i := slices.IndexFunc(f.Breaks, func(b Break) bool { return b.Lost != "" }); i >= 0 && mask(f.Breaks[i].Lost) != f.Breaks[i].Lost {
		f.Breaks = slices.Clone(f.Breaks)
		for i, b := range f.Breaks {
			f.Breaks[i].Lost = mask(b.Lost)
		}
	}
	for i, note := range f.Notes {
		f.Notes[i] = mask(note)
	}
	return f
}

// Masked returns a copy of the findings, each of them Masked.
func Masked(findings []Finding, mask func(string) string) []Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i] = f.Masked(mask)
	}
	return findings
}

// Masked returns the verdict with mask applied to each text that may quote a server.
func (v Verdict) Masked(mask func(string) string) Verdict {
	v.Reason, v.Fix, v.Lost = mask(v.Reason), mask(v.Fix), slices.Clone(v.Lost)
	for i, lost := range v.Lost {
		v.Lost[i] = mask(lost)
	}
	return v
}

// Mask applies mask to each text of the report that may quote a server or a target.
func (r *Report) Mask(mask func(string) string) {
	r.Target, r.Findings = mask(r.Target), Masked(r.Findings, mask)
	for i, v := range r.Clients {
		r.Clients[i] = v.Masked(mask)
	}
	for i, note := range r.Notes {
		r.Notes[i] = mask(note)
	}
	for i, step := range r.Steps {
		r.Steps[i].Detail = mask(step.Detail)
	}
}
