package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"mcpscope/views"
)

// The parts of a query that say what a page shows.
var (
	transcriptFilters = []string{"q", "connection", "source", "outcome", "method", "tool", "call"}
	logFilters        = []string{"q", "kind", "level"}
	pageState         = slices.Concat(transcriptFilters, []string{"kind", "level", "name", "page", "show", "sort", "order"})
)

// queryOf returns those of the query's values that have one of the names, and are not empty.
func (r *request) queryOf(names []string) url.Values {
	values := url.Values{}
	for _, name := range names {
		if r.query(name) != "" {
			values.Set(name, r.query(name))
		}
	}
	return values
}

// takePostedFilters adds to the query those of some names that were posted as fields. It refuses a body that was
// not read as a form, since that may hold a filter too.
func (r *request) takePostedFilters(names []string) error {
	if n, _ := io.CopyN(io.Discard, r.req.Body, 1); n > 0 {
		return statusError{http.StatusUnsupportedMediaType, errors.New("nothing was deleted: give the filters in the query, or as application/x-www-form-urlencoded")}
	}
	query := r.req.URL.Query()
	for _, name := range names {
		values := slices.Concat(query[name], r.req.PostForm[name])
		values = slices.Compact(slices.DeleteFunc(values, func(v string) bool { return v == "" }))
		if len(values) > 1 {
			return statusError{http.StatusBadRequest, fmt.Errorf("nothing was deleted: the filter %s has more than one value", name)}
		}
		query[name] = values
	}
	r.req.URL.RawQuery = query.Encode()
	return nil
}

// filtered returns the link to a path, with the request's own values for some names.
func (r *request) filtered(path string, names []string) string {
	link := r.link(path)
	for _, name := range names {
		link = views.WithQuery(link, name, r.query(name))
	}
	return link
}

// keepingState gives a link the filters of the page whose form was posted, if it leads back to that page.
// They come from the Referer, since a filter that was typed is in the address bar and not in the form.
func (r *request) keepingState(link string) string {
	from, fromErr := url.Parse(r.req.Referer())
	to, toErr := url.Parse(link)
	if r.req.Method != http.MethodPost || fromErr != nil || toErr != nil || from.Path != to.Path || to.Host != "" {
		return link
	}
	query := to.Query()
	for _, name := range pageState {
		if value := from.Query().Get(name); value != "" && (!query.Has(name) || name != "name") {
			query.Set(name, value)
		} else if from.Query().Has(name) && value == "" {
			query.Del(name)
		}
	}
	to.RawQuery = query.Encode()
	return to.String()
}
