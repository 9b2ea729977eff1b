package web

import (
	"errors"
	"fmt"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

func (r *request) showDoctor() (err error) {
	p, d := r.page("Doctor", "/doctor"), views.Doctor{Values: r.draft().Values}
	if r.conn.Source != transcript.Live {
		d.Report, err = r.conn.Traffic.Doctor(r.ctx)
		if err != nil {
			return err
		}
		return r.show(views.DoctorPage(p, d))
	}
	if d.Values == nil {
		d.Values = r.req.URL.Query()
	}
	d.CheckStatus = r.conn.Doctor.Status(r.ctx)
	if client := p.Connection.Client; client != nil && client.Cached(mcp.Tools) != nil {
		d.Tools = client.Cached(mcp.Tools).Keys()
	}
	p.Waiting = p.Waiting || d.Running
	return r.show(views.DoctorPage(p, d))
}

func (r *request) startDoctor() error {
	opts, err := r.readDoctorOptions()
	if err == nil {
		err = r.conn.StartDoctor(opts)
		r.conn.Doctor.Job().Wait(r.ctx, jobWait)
	}
	// The arguments may hold a secret, so they stay out of the address.
	return r.report(r.in("/doctor", "client", r.field("client"), "tool", r.field("tool")), err, "")
}

func (r *request) readDoctorOptions() (opts doctor.Options, err error) {
	opts.Tool = strings.TrimSpace(r.field("tool"))
	opts.Clients, err = clients.Select(strings.Fields(r.field("client")))
	arguments := strings.TrimSpace(r.field("arguments"))
	if err != nil || arguments == "" {
		return opts, err
	}
	opts.Arguments, err = rawjson.Parse([]byte(arguments), r.limits().JSONDepth)
	switch {
	case err != nil:
		return opts, fmt.Errorf("the arguments are not JSON: %w", err)
	case !opts.Arguments.IsObject():
		return opts, errors.New("the arguments must be a JSON object")
	case opts.Tool == "":
		return opts, errors.New("name the tool that the arguments are for")
	}
	return opts, nil
}

func (r *request) stopDoctor() error {
	r.conn.Doctor.Job().Stop()
	return r.redirect(r.in("/doctor"))
}

func (r *request) downloadDoctor() (err error) {
	walk := r.conn.Doctor.Status(r.ctx)
	if r.conn.Source != transcript.Live {
		walk.Started = r.conn.Status().Started
		walk.Report, err = r.conn.Traffic.Doctor(r.ctx)
	}
	if err != nil {
		return err
	}
	return r.downloadReport("doctor", walk)
}

func (r *request) showConfigDoctor() error {
	if !r.ws.Policy().Allows(connect.ReadFiles) {
		return r.report(r.link("/"), errors.New("this console is shared, so it reads no client's files"), "")
	}
	report, err := doctor.ReadConfig("", clients.Selection{})
	if err != nil {
		return err
	}
	return r.show(views.ConfigDoctorPage(r.page("Your clients’ configs", "/doctor"), report))
}
