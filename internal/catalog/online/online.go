// Package online asks package managers whether their registries have a command. It installs nothing.
package online

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	"mcpscope/internal/catalog/probe"
	"mcpscope/internal/wire/rawjson"
)

const (
	maxOutput = 1 << 20
	maxOffers = 3
)

// Offer is a package that may provide a command. Nobody has checked it.
type Offer struct {
	ID          string
	Description string
	Confidence  float64
}

// Manager is a package manager that can be asked.
type Manager struct {
	Name   string
	search func(ctx context.Context, program, name string) ([]Offer, error)
}

// Managers returns those to ask on Windows, or elsewhere.
func Managers(windows bool) []Manager {
	if windows {
		return []Manager{{"winget", winget}, {"npm", npm}}
	}
	return []Manager{{"npm", npm}}
}

var (
	plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`) })
	plainID   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(@\w[\w.-]{0,99}/)?\w[\w.+-]{0,127}$`) })
	archive   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\.(tgz|tar|tar.gz)$`) })
)

// IsPackageName reports whether a manager would take name for a package's name, and not for a file, a URL or a range.
func IsPackageName(name string) bool {
	return plainName().MatchString(name) && !archive().MatchString(name)
}

// Search runs the manager's program. No offers and no error mean that the registry has nothing.
func (m Manager) Search(ctx context.Context, program, name string) ([]Offer, error) {
	if !IsPackageName(name) {
		return nil, nil
	}
	found, err := m.search(ctx, program, name)
	var offers []Offer
	for _, offer := range found {
		if plainID().MatchString(offer.ID) && len(offers) < maxOffers { // the id goes into a shell line
			offers = append(offers, offer)
		}
	}
	return offers, err
}

var errNoPackage = errors.New("no such package")

func npm(ctx context.Context, program, name string) ([]Offer, error) {
	name = strings.ToLower(name)
	manifest, err := npmJSON(ctx, program, "view", name, "name", "version", "description", "bin")
	if err != nil && !errors.Is(err, errNoPackage) {
		return nil, err
	}
	for element := range manifest.Elements() { // some versions of npm wrap it in a list
		if element.Get("name").Text() == name {
			manifest = element
		}
	}
	if bin := manifest.Get("bin"); manifest.Get("name").Text() == name && bin.Exists() {
		confidence := 0.4 // its commands have other names
		if bin.IsString() || bin.Get(name).Exists() {
			confidence = 0.7
		}
		return []Offer{{name, manifest.Get("description").Text(), confidence}}, nil
	}
	hits, err := npmJSON(ctx, program, "search", name)
	if err != nil && !errors.Is(err, errNoPackage) { // many mirrors have no search
		return nil, err
	}
	var offers []Offer
	for hit := range hits.Elements() {
		if id := hit.Get("name").Text(); strings.TrimSuffix(path.Base(id), "-cli") == name || id == "@"+name+"/cli" {
			offers = append(offers, Offer{id, hit.Get("description").Text(), 0.3})
		}
	}
	return offers, nil
}

func npmJSON(ctx context.Context, program string, args ...string) (rawjson.Value, error) {
	out, err := probe.Run(ctx, probe.Command{Path: program, Args: append(args, "--json"), MaxOutput: maxOutput})
	if err != nil {
		return nil, err
	}
	answer, err := rawjson.Parse([]byte(out.Text), 0)
	switch code := answer.Get("error").Get("code").Text(); {
	case code == "E404":
		return nil, errNoPackage
	case code != "":
		return nil, fmt.Errorf("it reported %.40q", code)
	case out.Failed:
		return nil, errors.New("it failed and printed no error code")
	case err != nil && strings.TrimSpace(out.Text) != "":
		return nil, fmt.Errorf("its answer is not JSON: %w", err)
	}
	return answer, nil
}

var wingetID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s([\w+-]*[A-Za-z][\w+-]*(?:\.[\w+-]+)+)\s+(?:v?\d|Unknown|<)`)
})

// winget prints a table with headings in the user's language, so an id is recognised by its shape.
func winget(ctx context.Context, program, name string) ([]Offer, error) {
	out, err := probe.Run(ctx, probe.Command{
		Path: program, Args: []string{"search", "--command", name, "--exact", "--source", "winget", "--disable-interactivity"}, MaxOutput: maxOutput,
	})
	if err != nil {
		return nil, err
	}
	var offers []Offer
	_, rows, _ := strings.Cut(out.Text, "-----")
	for row := range strings.Lines(rows) {
		if all := wingetID().FindAllStringSubmatchIndex(row, -1); all != nil {
			at := all[len(all)-1]
			offers = append(offers, Offer{row[at[2]:at[3]], strings.TrimSpace(row[:at[0]]), 0.7})
		}
	}
	return offers, nil
}
