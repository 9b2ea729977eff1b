//go:build e2e

package drive

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/e2e/peer"
)

// offline are the preferences that keep Firefox from using the network by itself. It resolves no name, so a test
// must give it addresses.
var offline = map[string]any{
	"network.dns.disabled": true, "network.trr.mode": 5, "network.proxy.type": 0, "network.prefetch-next": false, "network.dns.disablePrefetch": true,
	"network.http.speculative-parallel-limit": 0, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
	"app.update.disabledForTesting": true, "app.normandy.enabled": false, "app.shield.optoutstudies.enabled": false,
	"browser.newtabpage.enabled": false, "browser.newtab.preload": false, "browser.startup.page": 0, "browser.aboutwelcome.enabled": false,
	"browser.region.network.url": "", "browser.region.update.enabled": false, "browser.search.update": false, "browser.topsites.contile.enabled": false,
	"browser.safebrowsing.malware.enabled": false, "browser.safebrowsing.phishing.enabled": false, "browser.safebrowsing.downloads.enabled": false,
	"browser.safebrowsing.blockedURIs.enabled": false, "browser.safebrowsing.update.enabled": false, "browser.translations.enable": false,
	"datareporting.healthreport.uploadEnabled": false, "datareporting.policy.dataSubmissionEnabled": false, "datareporting.usage.uploadEnabled": false,
	"toolkit.telemetry.enabled": false, "toolkit.telemetry.server": "data:,", "services.settings.server": "data:,#remote-settings-dummy/v1",
	"extensions.update.enabled": false, "extensions.getAddons.cache.enabled": false, "extensions.blocklist.enabled": false,
	"extensions.systemAddon.update.enabled": false, "media.gmp-manager.updateEnabled": false, "dom.push.connection.enabled": false,
	"security.OCSP.enabled": 0, "security.certerrors.mitm.priming.enabled": false, "geo.provider.network.url": "",
}

// Firefox is a headless Firefox with a profile of its own. Its clicks and keys are real events. Its methods fail the
// test when they fail.
type Firefox struct {
	T testing.TB

	marionette *marionette
	downloads  string
}

// NewFirefox starts Firefox. It accepts any certificate.
func NewFirefox(t testing.TB) *Firefox {
	t.Helper()
	program, address, profile := peer.Program(t, "firefox-esr", "firefox"), peer.FreeAddress(t), t.TempDir()
	f := &Firefox{T: t, downloads: t.TempDir()}
	_, port, _ := net.SplitHostPort(address)
	prefs := fmt.Sprintf("user_pref(\"marionette.port\", %s);\n", port)
	own := map[string]any{"browser.download.folderList": 2, "browser.download.dir": f.downloads, "browser.download.alwaysOpenPanel": false,
		"dom.events.testing.asyncClipboard": true, "fission.autostart": false, "dom.ipc.processPrelaunch.enabled": false}
	for _, set := range []map[string]any{offline, own} {
		for name, value := range set {
			prefs += fmt.Sprintf("user_pref(%q, %#v);\n", name, value)
		}
	}
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(prefs), 0o600); err != nil {
		t.Fatal(err)
	}
	// With the first variable, Firefox ends rather than connect to another machine.
	server := peer.Serve(t, address, []string{program, "--headless", "--marionette", "--no-remote", "--profile", profile},
		"MOZ_DISABLE_NONLOCAL_CONNECTIONS=1", "MOZ_CRASHREPORTER_DISABLE=1", "HOME="+t.TempDir())
	var err error
	f.marionette, err = dialMarionette(address)
	if err != nil {
		t.Fatalf("reaching Firefox: %v\n%s", err, server.Output)
	}
	// Its processes write to the profile until they have ended.
	t.Cleanup(func() {
		if f.marionette.send("Marionette:Quit", params{}, nil) == nil {
			<-server.Exited
		}
		f.marionette.conn.Close()
	})
	f.send("WebDriver:NewSession", params{"acceptInsecureCerts": true}, nil)
	f.send("WebDriver:SetWindowRect", params{"width": 1440, "height": 980}, nil)
	return f
}

// In returns the browser for use in a subtest.
func (f *Firefox) In(t testing.TB) *Firefox {
	return &Firefox{T: t, marionette: f.marionette, downloads: f.downloads}
}

func (f *Firefox) send(command string, with params, result any) {
	f.T.Helper()
	if err := f.marionette.send(command, with, result); err != nil {
		f.fail("%s %v: %v", command, with, err)
	}
}

func (f *Firefox) fail(format string, args ...any) {
	f.T.Helper()
	var page string
	_ = f.evaluate(`location.href + "\n" + document.body.innerText.slice(0, 3000)`, &page)
	f.T.Fatalf("%s\nThe page is %s", fmt.Sprintf(format, args...), page)
}

func (f *Firefox) evaluate(script string, value any) error {
	return f.marionette.send("WebDriver:ExecuteScript", params{"script": "return (" + script + ")", "args": []any{}}, value)
}

// until waits until try gives no error.
func (f *Firefox) until(try func() error) {
	f.T.Helper()
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(20 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			f.fail("%v", err)
		}
	}
}

// Open goes to a URL.
func (f *Firefox) Open(address string) {
	f.T.Helper()
	f.send("WebDriver:Navigate", params{"url": address}, nil)
}

// Eval returns the value of a script, or of the promise that it gives, as a text.
func (f *Firefox) Eval(script string) (value string) {
	f.T.Helper()
	if err := f.evaluate("Promise.resolve("+script+").then(String)", &value); err != nil {
		f.fail("%s: %v", script, err)
	}
	return value
}

// element returns the id of the first visible element that holds a text, in a page that has loaded.
func (f *Firefox) element(selector, text string) (string, error) {
	var reference map[string]string
	err := f.evaluate(fmt.Sprintf(`document.readyState === "complete" ? [...document.querySelectorAll(%s)].find(e => e.checkVisibility() && e.textContent.includes(%s)) : null`,
		Quote(selector), Quote(text)), &reference)
	for _, id := range reference {
		return id, nil
	}
	return "", errors.Join(fmt.Errorf("no visible %s holds %q", selector, text), err)
}

// act waits for an element, and sends a command about it. A live update may replace it in between.
func (f *Firefox) act(selector, text string, do func(id string) error) {
	f.T.Helper()
	f.until(func() error {
		id, err := f.element(selector, text)
		if err != nil {
			return err
		}
		return do(id)
	})
}

// See waits for a visible element that holds a text.
func (f *Firefox) See(selector, text string) {
	f.T.Helper()
	f.act(selector, text, func(string) error { return nil })
}

// Click waits for a visible element that holds a text, and clicks it.
func (f *Firefox) Click(selector, text string) {
	f.T.Helper()
	f.act(selector, text, func(id string) error { return f.marionette.send("WebDriver:ElementClick", params{"id": id}, nil) })
}

// Type replaces a control's value by pressing keys.
func (f *Firefox) Type(selector, keys string) {
	f.T.Helper()
	f.act(selector, "", func(id string) error {
		return errors.Join(f.marionette.send("WebDriver:ElementClear", params{"id": id}, nil),
			f.marionette.send("WebDriver:ElementSendKeys", params{"id": id, "text": keys}, nil))
	})
}

// Download clicks a link, and returns the path and the text of the file that Firefox saves.
func (f *Firefox) Download(selector, text string) (path, content string) {
	f.T.Helper()
	before, _ := filepath.Glob(filepath.Join(f.downloads, "*"))
	f.Click(selector, text)
	f.until(func() error {
		files, _ := filepath.Glob(filepath.Join(f.downloads, "*"))
		files = slices.DeleteFunc(files, func(file string) bool { return slices.Contains(before, file) })
		// An empty file holds the name until the one that ends in .part is whole.
		if len(files) == 1 && !strings.HasSuffix(files[0], ".part") {
			if data, _ := os.ReadFile(files[0]); len(data) > 0 {
				path, content = files[0], string(data)
				return nil
			}
		}
		return fmt.Errorf("the download is not one whole file: %q", files)
	})
	return path, content
}

// Screenshot saves one if E2E_SHOTS names a folder.
func (f *Firefox) Screenshot(name string) {
	f.T.Helper()
	shots := os.Getenv("E2E_SHOTS")
	if shots == "" {
		return
	}
	var encoded string
	f.send("WebDriver:TakeScreenshot", params{"full": false}, &encoded)
	image, _ := base64.StdEncoding.DecodeString(encoded)
	if err := os.WriteFile(filepath.Join(shots, "firefox-"+name+".png"), image, 0o644); err != nil {
		f.T.Fatal(err)
	}
}
