package conformance

import (
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
)

// The codes of the faults in an MCP App that its tool and its resource show.
const (
	AppMetaMisplaced   = "app-meta-misplaced"
	AppMetaInvalid     = "app-meta-invalid"
	AppMetaDeprecated  = "app-meta-deprecated"
	AppOtherHost       = "app-other-host"
	AppResourceMissing = "app-resource-missing"
	AppMIMEType        = "app-mime-type"
	AppResourceInvalid = "app-resource-invalid"
	AppTooLarge        = "app-too-large"
	AppPolicyInvalid   = "app-csp-invalid"
	AppLoadBlocked     = "app-load-blocked"
	AppRelativeURL     = "app-relative-url"
	AppNotInitialized  = "app-not-initialized"
)

// The codes of the faults that show only while an app runs.
const (
	AppPolicyReachesConsole = "app-csp-reaches-console"
	AppLoadFailed           = "app-load-failed"
	AppFeatureBlocked       = "app-feature-blocked"
	AppScriptError          = "app-script-error"
	AppHeightZero           = "app-height-zero"
	AppSizeNotReported      = "app-size-not-reported"
	AppHeightLoop           = "app-height-loop"
	AppHandlerLate          = "app-handler-late"
	AppUnresponsive         = "app-unresponsive"
	AppToolUnlisted         = "app-tool-unlisted"
	AppCallLoop             = "app-call-loop"
	AppNothingDrawn         = "app-nothing-drawn"
	AppMessageMalformed     = "app-message-malformed"
	AppMessageEarly         = "app-message-early"
	AppMethodUnknown        = "app-method-unknown"
	AppToolNotVisible       = "app-tool-not-visible"
	AppModeUndeclared       = "app-display-mode-undeclared"
	AppMessageLimit         = "app-message-limit"
	AppTeardownUnanswered   = "app-teardown-unanswered"
)

// The sections of the extension's specification.
const (
	appDiscovery = "resource-discovery"
	appContent   = "content-requirements"
	appPolicy    = "ui-resource-format"
	appLifecycle = "lifecycle"
	appSandbox   = "sandbox-proxy"
	appSize      = "container-dimensions"
	appMessages  = "mcp-apps-specific-messages"
)

func appRules() []Rule {
	return []Rule{{
		Code: AppMetaMisplaced, Level: finding.Fail, Page: appDiscovery, Remark: "A warning if hosts only ignore a setting.",
		Holds: "The metadata of apps is where hosts read it.", Broken: "An app's metadata is in a place where hosts do not read it.",
		Fix: "Put resourceUri and visibility in the tool's _meta.ui. Put csp and permissions in _meta.ui of the content that resources/read returns.",
	}, {
		Code: AppMetaInvalid, Level: finding.Fail, Page: appDiscovery,
		Holds: "The metadata of apps is well-formed.", Broken: "An app's metadata has a wrong value.",
		Fix: `Write "_meta": {"ui": {"resourceUri": "ui://…", "visibility": ["model", "app"]}}. visibility may be left out.`,
	}, {
		Code: AppMetaDeprecated, Level: finding.Warn, Page: appDiscovery,
		Holds: "Tools name their apps in _meta.ui.", Broken: "A tool names its app only with the deprecated key.",
		Fix: "Add _meta.ui.resourceUri. The old key can stay beside it.",
	}, {
		Code: AppOtherHost, Level: finding.Fail, Page: appLifecycle, Remark: "A warning if the server does not claim to follow MCP Apps.",
		Holds: "Apps are written for MCP Apps.", Broken: "The app is written only for another host's API.",
		Fix: "Name the app in _meta.ui.resourceUri, serve it as " + mcp.AppMIMEType + ", and have it send ui/initialize. " +
			"The class App of @modelcontextprotocol/ext-apps does that.",
	}, {
		Code: AppResourceMissing, Level: finding.Fail, Page: appDiscovery,
		Holds: "The resource of each app can be read.", Broken: "The app's resource cannot be read.",
		Fix: "Register a resource with exactly the URI in the tool's _meta.ui.resourceUri, and return the HTML from it.",
	}, {
		Code: AppMIMEType, Level: finding.Fail, Page: appContent, Remark: "A warning for another spelling of the right type.",
		Holds: "Apps have the right MIME type.", Broken: "The app's resource has the wrong MIME type.",
		Fix: "Set mimeType to " + mcp.AppMIMEType + " on the content that resources/read returns. The entry in resources/list is not enough.",
	}, {
		Code: AppResourceInvalid, Level: finding.Fail, Page: appContent, Remark: "A warning if its first content can be run.",
		Holds: "The resource of each app is one HTML document.", Broken: "The app's resource is not one HTML document.",
		Fix: "Return one content, with the whole HTML in text, or as Base64 in blob.",
	}, {
		Code: AppTooLarge, Level: finding.Warn, Page: appContent,
		Holds: "Apps are within the size limit.", Broken: "The app is too large to be run.",
		Fix: "Minify the bundle, and load large files from an origin in resourceDomains.",
	}, {
		Code: AppPolicyInvalid, Level: finding.Fail, Page: appPolicy,
		Holds: "The policies of apps hold only origins.", Broken: "The app's policy has an entry that is not an origin.",
		Fix: "Give each member of _meta.ui.csp an array, with one origin in each string.",
	}, {
		Code: AppLoadBlocked, Level: finding.Fail, Page: appPolicy, Remark: "A warning for an image, a font, a sound or eval.",
		Holds: "The tags and first imports of apps load only what their policies allow.", Broken: "The app's policy blocks something that it loads.",
		Fix: "Declare the origin in _meta.ui.csp of the content that resources/read returns.",
	}, {
		Code: AppRelativeURL, Level: finding.Fail, Page: appContent, Remark: "A warning for an image, a font or a sound.",
		Holds: "The tags and first imports of apps name no file beside the HTML.", Broken: "The app loads a file by a relative URL.",
		Fix: "Bundle the file into the HTML, as vite-plugin-singlefile does. Or give it a full URL, and declare that origin in _meta.ui.csp.",
	}, {
		Code: AppNotInitialized, Level: finding.Fail, Page: appLifecycle, Remark: "A warning if it is only a guess from the HTML.",
		Holds: "The HTML of apps has a script that can initialize.", Broken: "The app never initialized, so it gets no input and no result.",
		Fix: "Call connect() of the SDK's App. Without the SDK, post the request ui/initialize to window.parent, and after its result the " +
			"notification ui/notifications/initialized.",
	}}
}

func runningAppRules() []Rule {
	return []Rule{{
		Code: AppScriptError, Level: finding.Fail, Page: appLifecycle, Remark: "A warning for a rejected promise, once the app has initialized.",
		Broken: "The app's script threw an error.", Fix: "Correct the script.",
	}, {
		Code: AppUnresponsive, Level: finding.Fail, Page: "other-risks",
		Broken: "The app has stopped responding.", Fix: "Look for an endless loop. The browser's own developer tools can pause the frame.",
	}, {
		Code: AppHandlerLate, Level: finding.Warn, Page: appLifecycle,
		Broken: "The app sets a handler after it has connected, and may miss its input or its result.", Fix: "Set each handler before connect().",
	}, {
		Code: AppLoadFailed, Level: finding.Warn, Page: appPolicy,
		Broken: "Something that the policy allows did not load.",
		Fix:    "Open the URL in a tab. If it answers there, the likely cause is CORS: a request, a module and a font need the header Access-Control-Allow-Origin.",
	}, {
		Code: AppFeatureBlocked, Level: finding.Warn, Page: appSandbox,
		Broken: "The app uses something that the sandbox blocks.", Fix: "Open links with ui/open-link, and draw dialogs in the page.",
	}, {
		Code: AppPolicyReachesConsole, Level: finding.Warn, Page: appPolicy,
		Broken: "An entry of the app's policy includes this console, so it was left out.", Fix: "Name the host and the port that the app needs.",
	}, {
		Code: AppHeightZero, Level: finding.Fail, Page: appSize,
		Broken: "The app reports a height of zero, so hosts show nothing.",
		Fix: "Give the content a height of its own. What has position: absolute or fixed adds none, and height: 100% or 100vh " +
			"follows the frame, which follows the content.",
	}, {
		Code: AppHeightLoop, Level: finding.Warn, Page: appSize,
		Broken: "The app's height grows with its frame.", Fix: "Take 100vh out of its styles. With a margin or padding, that is always higher than the frame.",
	}, {
		Code: AppSizeNotReported, Level: finding.Warn, Page: appSize,
		Broken: "The app does not report its size.", Fix: "Send ui/notifications/size-changed whenever the content's height changes. The SDK does that unless autoResize is off.",
	}, {
		Code: AppNothingDrawn, Level: finding.Warn, Page: appLifecycle, Remark: "A failure if its height is zero too.",
		Broken: "The call has ended, but the app shows no result.", Fix: "Set the handler for the result before connect(), and check that it reads the fields that the result has.",
	}, {
		Code: AppMessageMalformed, Level: finding.Fail, Page: appMessages, Remark: "A warning if only some hosts refuse it.",
		Broken: "A message from the app is malformed.", Fix: "Post one JSON-RPC 2.0 object, with the params that the specification gives its method.",
	}, {
		Code: AppMessageEarly, Level: finding.Warn, Page: appLifecycle,
		Broken: "The app sent a request before it had initialized.", Fix: "Wait until connect() has finished.",
	}, {
		Code: AppMethodUnknown, Level: finding.Warn, Page: appMessages,
		Broken: "The app used a method that this host does not have.", Fix: "Look in hostCapabilities before you use a method that is not in the specification.",
	}, {
		Code: AppToolNotVisible, Level: finding.Fail, Page: "visibility",
		Broken: "The app called a tool that is not visible to apps.", Fix: `Add "app" to the tool's _meta.ui.visibility.`,
	}, {
		Code: AppToolUnlisted, Level: finding.Warn, Page: "visibility",
		Broken: "The app called a tool that the server does not list.", Fix: `Correct the name. List a tool that is only for apps too, with "visibility": ["app"].`,
	}, {
		Code: AppCallLoop, Level: finding.Warn, Page: "other-risks",
		Broken: "The app repeats one call without a pause.", Fix: "Look for a call that its own result causes again, as in a React effect without dependencies.",
	}, {
		Code: AppModeUndeclared, Level: finding.Warn, Page: "display-modes",
		Broken: "The app asked for a display mode that it has not declared.", Fix: "List the mode in appCapabilities.availableDisplayModes of ui/initialize.",
	}, {
		Code: AppMessageLimit, Level: finding.Fail, Page: "other-risks",
		Broken: "The app's messages are past a limit.", Fix: "Look for a loop, such as a size that grows with each report of it. Send large data in parts.",
	}, {
		Code: AppTeardownUnanswered, Level: finding.Warn, Page: "4-cleanup",
		Broken: "The app did not answer ui/resource-teardown.", Fix: "Answer with an empty result, so that a host need not wait.",
	}}
}

// AppFault returns the finding of an app's rule. Faults with one code and one place count as the same.
func AppFault(code, place, format string, args ...any) finding.Finding {
	s := &ruleState{rule: ruleOf(code), subject: place}
	return *s.fault(format, args...)
}
