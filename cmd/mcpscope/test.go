package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/spool"
)

// testFlags are the flags of test.
type testFlags struct {
	target                 targetFlags
	out                    reportFlags
	clients                clientFlag
	run, wait, annotations string
	ignore, saves          []string
	update, schema         bool
}

func (a *app) testCommand() *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test FILE... [SERVER]",
		Short: "Run test files: calls, and what their replies must be",
		Long: `Run the tests of each YAML file in order, over one connection for each file. A server on the command line
takes the place of the one that a file names. A file looks like this:

  version: 1
  command: node server.js            # or url, or server
  tests:
    - name: a week's forecast
      call: forecast                 # or read: URI, or prompt: NAME
      arguments: {city: Zürich}
      expect:                        # jq on the result; each must give true
        - .structuredContent.days | length == 7
      capture: {id: .structuredContent.id}
    - name: the same again
      call: get_forecast
      arguments: {id: "{{id}}"}
      snapshot: true                 # --update writes it
      ignore: [.structuredContent.madeAt]
    - name: an unknown city
      call: forecast
      arguments: {city: ""}
      outcome: tool-error            # or ok, invalid-result, rpc-error`,
		Example: `  mcpscope test weather.yaml
  mcpscope test tests/*.yaml --url localhost:3000/mcp --output report.xml
  mcpscope test weather.yaml --run forecast --update`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.schema {
				_, err := a.stdout.Write(suite.Schema())
				return err
			}
			return a.test(cmd.Context(), &f, args)
		},
	}
	f.target.register(cmd)
	f.out.register(cmd)
	f.clients.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.run, "run", "", "run only the tests whose names match this `REGEXP`, and those whose captures they need")
	flags.BoolVar(&f.update, "update", false, "write the snapshots of the tests that run")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "accept the warnings about the traffic with this `CODE`")
	flags.StringVar(&f.wait, "wait", "", waitUsage)
	flags.StringArrayVar(&f.saves, "save", nil, saveUsage)
	flags.StringVar(&f.annotations, "annotations", "", "write a GitHub workflow command for each failed line to this `FILE`")
	flags.BoolVar(&f.schema, "schema", false, "print the JSON Schema of a test file, for editors")
	return cmd
}

func (f *testFlags) options() (opts suite.Options, err error) {
	opts.Update = f.update
	if f.run != "" {
		opts.Only, err = regexp.Compile(f.run)
	}
	if err != nil {
		return opts, flagged("--run", err)
	}
	if i := slices.IndexFunc(f.ignore, func(code string) bool { return strings.HasPrefix(code, "test-") }); i >= 0 {
		return opts, fmt.Errorf("--ignore: %s is the code of a test, and only warnings about the traffic can be accepted", f.ignore[i])
	}
	if err := errors.Join(checkWritable("--annotations", f.annotations), checkWritable("--har", f.target.har), checkSaves(f.saves)); err != nil {
		return opts, err
	}
	opts.Wait, err = f.target.addWait(f.wait)
	if err != nil {
		return opts, err
	}
	opts.Clients, err = f.clients.selection()
	return opts, err
}

// testFile is a file that is ready to run.
type testFile struct {
	*suite.File
	snapshots *suite.Snapshots
	conn      *connect.Connection
}

func (a *app) test(ctx context.Context, f *testFlags, args []string) error {
	opts, err := f.options()
	if err != nil {
		return err
	}
	files, err := a.readTestFiles(a.takeLastServer(&f.target, args), f.update)
	if err != nil {
		return errors.Join(err, f.annotate(reportOfFaults(err)))
	}
	f.target.anySecret = len(files) > 1
	run := &oneShot{ctx: ctx}
	run.settings, err = a.settings(nil)
	if err != nil {
		return err
	}
	cancel, err := run.applyTimeout(&f.target)
	if err != nil {
		return err
	}
	defer cancel()
	recorded := spool.New(run.settings.Limits)
	defer recorded.Close()
	var sink transcript.Sink
	if f.target.har != "" {
		sink = recorded
	}
	// Every file's server is known before the first call.
	for i := range files {
		files[i].conn, err = a.prepareForFile(run.ctx, run.settings, f.target, files[i].File, sink)
		if err != nil {
			return errors.Join(err, f.annotate(reportOfFaults(err)))
		}
		defer files[i].conn.Close()
	}
	return a.saveHAR(&f.target, recorded, &a.secrets, a.reportTests(f, a.runTestFiles(run.ctx, f, files, opts)))
}

// takeLastServer makes the last argument the target, if it is a URL or a configured server, and no file.
func (a *app) takeLastServer(target *targetFlags, args []string) (files []string) {
	if len(args) < 2 || target.given() {
		return args
	}
	last := args[len(args)-1:]
	if info, err := os.Stat(last[0]); err == nil && !info.IsDir() || !strings.Contains(last[0], "://") && !hasServer(a.servers, last[0]) {
		return args
	}
	target.takeServer(last)
	return args[:len(args)-1]
}

func (a *app) readTestFiles(paths []string, update bool) (files []testFile, err error) {
	if len(paths) == 0 {
		return nil, errors.New(`name a test file, as in "mcpscope test weather.yaml"; --help shows what one looks like`)
	}
	var faults []error
	read := map[string]bool{}
	for _, path := range paths {
		// A pattern such as tests/* names the snapshots too.
		if read[filepath.Clean(path)] || slices.ContainsFunc(paths, func(other string) bool { return suite.SnapshotPath(other) == path }) {
			continue
		}
		read[filepath.Clean(path)] = true
		file, err := a.readTestFile(path, update)
		if errors.Is(err, fs.ErrNotExist) && len(files) > 0 && !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) {
			err = fmt.Errorf("%w; if it is the server, give it with --url or --server", err)
		}
		files, faults = append(files, file), append(faults, err)
	}
	return files, errors.Join(faults...)
}

func (a *app) readTestFile(path string, update bool) (file testFile, err error) {
	if info, err := os.Stat(a.path(path)); err == nil && info.IsDir() {
		return file, fmt.Errorf("%s is a folder: name its files, as in %s", path, filepath.Join(path, "*.yaml"))
	}
	data, err := textfile.ReadBytes(a.path(path))
	if err != nil {
		return file, err
	}
	file.File, err = suite.Parse(path, data)
	if err != nil || !file.HasSnapshots() {
		return file, err
	}
	file.snapshots, err = suite.ReadSnapshots(a.path(suite.SnapshotPath(path)))
	if err == nil && update {
		err = checkWritable("--update", a.path(suite.SnapshotPath(path)))
	}
	return file, err
}

// prepareForFile returns the connection for the flags' server, or else for the file's.
func (a *app) prepareForFile(ctx context.Context, settings *config.Config, target targetFlags, file *suite.File, sink transcript.Sink) (*connect.Connection, error) {
	fromFile := !target.given() && file.Server != suite.Server{}
	switch {
	case fromFile:
		target.server, target.url, target.command = file.Server.Name, file.Server.URL, file.Server.Command
	case !target.given() && settings.ServerURL == "":
		return nil, &suite.FileError{File: file.Name, Cause: `no server is named: add "url:", "command:" or "server:" to the file, or give --url, --command or --server`}
	}
	p, err := a.profile(&target, settings)
	if err != nil && fromFile {
		return nil, &suite.FileError{File: file.Name, Line: file.ServerLine, Cause: err.Error()}
	}
	if err != nil {
		return nil, err
	}
	conn, err := a.prepare(ctx, settings, &target, p, sink)
	if err == nil && fromFile && file.Server.Name == "" {
		// The file may come from someone else's repository.
		a.status("Using the server from %s: %s", file.Name, conn.Endpoint())
	}
	return conn, err
}

func (a *app) runTestFiles(ctx context.Context, f *testFlags, files []testFile, opts suite.Options) *finding.Report {
	opts.OnEvent = a.logPrinter(&f.target)
	var reports []*finding.Report
	for _, file := range files {
		opts.Snapshots = file.snapshots
		opts.Progress = func(done, total int, doing string) {
			a.notes().Doing(fmt.Sprintf("%s, %d of %d: %s", file.Name, done+1, total, doing))
		}
		a.notes().Mask(file.conn.Scrub)
		report := suite.Run(ctx, file.File, file.conn, opts)
		reports = append(reports, report)
		file.conn.Close()
		a.secrets.AddAll(file.conn.Options().Recorder.Secrets())
		a.notes().EndProgress()
		if file.snapshots == nil || file.snapshots.Updated() == 0 {
			continue
		}
		path := suite.SnapshotPath(file.Name)
		if err := file.snapshots.Save(a.path(path)); err != nil {
			report.Add(suite.NotSaved(err))
		} else {
			a.status("Wrote %s to %s.", plural.Count(file.snapshots.Updated(), "snapshot"), path)
		}
	}
	return suite.Combine(reports...)
}

func (a *app) reportTests(f *testFlags, report *finding.Report) error {
	report.Mask(a.secrets.Text)
	a.warnOfUnknownCodes(f.ignore, report)
	report.Ignore(f.ignore)
	unsaved := errors.Join(f.out.saveAll(report, f.saves), f.annotate(report))
	err := cmp.Or(unsaved, a.report(&f.out, report))
	if err == nil && !suite.AnyRan(report) {
		return shown(exitFailed, "no test ran") // whatever --fail-on says
	}
	return err
}

func (f *testFlags) annotate(report *finding.Report) error {
	if f.annotations == "" {
		return nil
	}
	return flagged("--annotations", atomicfile.Save(f.annotations, []byte(report.Annotations()), 0o644))
}

// reportOfFaults has a finding for each fault that keeps a file from running.
func reportOfFaults(err error) *finding.Report {
	var findings []finding.Finding
	for _, fault := range suite.Faults(err) {
		findings = append(findings, finding.Finding{Status: finding.Fail, Title: "The tests cannot run", Detail: fault.Cause, File: fault.File, Line: fault.Line})
	}
	return finding.NewReport("", findings)
}
