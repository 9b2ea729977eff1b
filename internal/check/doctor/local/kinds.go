package local

import "mcpscope/internal/check/doctor/cause"

const stdioSpec = cause.Spec + "basic/transports/stdio"

func atStart(code, title, fix string) cause.Kind {
	return cause.Kind{Code: code, Step: cause.Start, Title: title, Fix: fix, Spec: stdioSpec}
}

func onStdio(code, title, fix string) cause.Kind {
	return cause.Kind{Code: code, Step: cause.Connect, Title: title, Fix: fix, Spec: stdioSpec, StopsAll: true}
}

func stopsAll(k cause.Kind) cause.Kind {
	k.StopsAll = true
	return k
}

func vague(k cause.Kind) cause.Kind {
	k.Vague = true
	return k
}

// The causes that a config's entry can show too, before anything is started.
var (
	CommandMissing = atStart("command-not-found", "The command is not installed.", "Install it, or give its full path.")
	CommandOffPath = atStart("command-not-on-path", "The command is installed, but not on the PATH that the server is started with.", "Give its full path.")
	CommandUnsplit = atStart("command-not-split", "The command and its arguments are one string.", "Give the program as the command, and each argument on its own.")
	NotExpanded    = atStart("path-not-expanded", "A path has a part that only a shell would expand.", "Write the full path.")
	FolderMissing  = stopsAll(atStart("folder-not-found", "The working folder does not exist.", "Create it, or name another."))
	FileMissing    = atStart("file-not-found", "A file that the server needs does not exist.", "Correct the path. If a build makes the file, run that first.")
	WrongFolder    = atStart("wrong-folder", "The server uses a relative path, and is started in another folder than it expects.",
		"Use a full path. Each client chooses its own working folder.")
	NotExecutable = stopsAll(atStart("not-executable", "The command is not a program that this system can run.",
		"Make it one with chmod +x, or put its interpreter before it, as in: node server.js"))
	RuntimeMissing = atStart("runtime-not-found", "A program that the command needs is not on its PATH.", "Install it, or add its folder to the server's PATH.")
	StdinClosed    = stopsAll(atStart("stdin-closed", "The server's stdin is closed, so no request reaches it.",
		"Keep stdin connected through each wrapper. In a shell script, start the server last and with exec, and not in the background."))
	NeedsTerminal = stopsAll(atStart("terminal-required", "The command asks for a terminal, and a client gives it only pipes.",
		"Remove -t from docker, podman, kubectl or ssh. With docker compose, add -T."))
	VariableMissing = atStart("variable-not-set", "The server needs a variable that is not set.",
		`Set it in the "env" of the server's entry. Most clients do not pass on the variables of your shell.`)
)

var (
	runtimeOld = atStart("runtime-too-old", "The runtime is too old for the server.",
		"Start the server with a newer one, by its full path. A desktop application often finds another version than your shell does.")
	moduleMissing = atStart("module-not-found", "A module that the server needs is not installed.",
		"Install it for the runtime that starts the server, or start the server with the runtime of its own environment.")
	moduleMismatch = atStart("module-mismatch", "An installed dependency is not the version or the build that the server needs.",
		"Install the versions that the server was made for, with the runtime that starts it. If it comes from a registry, try its latest release.")
	moduleShadowed  = atStart("module-shadowed", "A file of the server has the name of a package that it imports.", "Rename the file.")
	cacheBroken     = atStart("package-cache-broken", "The package cache is damaged.", "Delete the cached copy, and start again.")
	packageMissing  = stopsAll(atStart("package-not-found", "The package or the image cannot be found.", "Check its name and version, and your access to its registry."))
	downloadFailed  = atStart("download-failed", "The package cannot be downloaded.", "Check the network. Behind a proxy, set HTTPS_PROXY and its CA for the server too.")
	installFailed   = atStart("install-failed", "A package fails to build or to install.", "Install it once in a terminal, and correct what that reports.")
	permission      = atStart("permission-denied", "The server may not use a file.", "Give its user access to the file, or name a place where that user can write.")
	portInUse       = atStart("port-in-use", "The server opens a port that is in use.", "End the other instance, or choose another port. Clients often start a server more than once.")
	locked          = atStart("file-locked", "Another process holds a file that the server needs.", "End the other instance, or give each its own file. Clients often start a server more than once.")
	engineDown      = atStart("container-engine-down", "The container engine cannot be reached.", "Start it, and check that this user may use its socket.")
	containerFailed = stopsAll(atStart("container-not-started", "The container does not start.", "Correct what the engine's message names."))
	serviceDown     = atStart("service-unreachable", "The server cannot reach a service that it needs.",
		"Start that service, or correct its address. In a container, localhost is the container itself.")
	badArguments = stopsAll(atStart("arguments-refused", "The program does not accept its arguments.",
		"Compare the arguments with its usage. Give each one on its own, without a shell's quotes."))
	wrongModuleType = stopsAll(atStart("source-not-runnable", "The runtime cannot run this kind of file.",
		`Start the built JavaScript file, and make "type" in package.json agree with the way that it imports.`))
	encodingCrash = atStart("encoding-error", "The server fails on text that its default encoding cannot hold.",
		"Read and write UTF-8, whatever the locale. For Python, set PYTHONUTF8=1.")
	foreignDotenv = atStart("dotenv-not-its-own", "The server reads the .env file of its working folder, and refuses the variables in it that are not its own.",
		`Set extra="ignore" in its SettingsConfigDict, or start it in another folder.`)
	optionMisplaced = stopsAll(atStart("option-after-image", "An option of the container engine stands after the image, so it goes to the server instead.", "Move it before the image's name."))
	stdinShared     = cause.Kind{Code: "child-reads-stdin", Step: cause.List, Spec: stdioSpec, Title: "A program that the server has started reads the server's stdin.",
		Fix: `Give it none: stdin=subprocess.DEVNULL in Python, stdio: "ignore" in Node, and </dev/null in a shell.`}
	outOfMemory = atStart("out-of-memory", "The server runs out of memory.", "Give it more memory, or make it load less.")
	crashed     = atStart("process-crashed", "The process ends with an exception.", "Correct what the exception names.")
	exited      = vague(atStart("process-exited", "The process ends before it answers.", "Correct what its last lines name."))
	neverServes = stopsAll(atStart("never-serves", "The program ends by itself, and never serves.",
		"Make it run its server on stdio: call run() or connect(), or add the argument that starts it. If a wrapper starts it, that must pass stdin on."))
	waitsForPerson = atStart("waits-for-person", "The process waits for a person.",
		"Run the command once in a terminal and answer it there, or give the answer as an argument or a variable.")
	httpAsStdio = stopsAll(atStart("http-server-as-stdio", "The command starts an HTTP server, but the client talks to its stdin.",
		"Add the argument or the variable that makes it use stdio. Or keep it running, and give the client its URL."))
	inputUnread = vague(atStart("stdin-not-read", "The process runs, but has not read its stdin.",
		"If it is slow to start, install it beforehand or do the slow work after the handshake. Otherwise check that the command serves MCP on stdio."))
	startSlow = cause.Kind{Code: "start-slow", Step: cause.Start, Warning: true, Spec: stdioSpec, Title: "The server is slow to start.",
		Fix: "Install it beforehand, or do the slow work after the handshake. Or raise the client's time-out for a start."}

	buffered = onStdio("stdout-buffered", "The server's replies stay in its output buffer.",
		"Flush stdout after each message: flush=True in Python, fflush in C. In a pipeline, each program must do so.")
	readsToEnd = onStdio("stdin-read-to-end", "The server reads all of its stdin before it answers.", "Read one line at a time, and answer each at once.")
	lspFraming = onStdio("content-length-framing", "The server frames its messages with Content-Length headers, as the Language Server Protocol does.",
		"MCP has one message a line, and no headers. Read and write lines.")
	noLineEnd = onStdio("reply-not-ended", "The server's reply has no line end.", `Write "\n" after each message.`)
	indented  = onStdio("reply-indented", "The server writes one message on several lines.", "Write each message on one line, without indentation.")
	onStderr  = onStdio("reply-on-stderr", "The server's reply goes to stderr.",
		"Write messages to the real stdout. If the server sends its prints to stderr, keep the first stdout for the transport.")
	notSerialized = onStdio("reply-not-serialized", "The server prints its reply in another form than JSON.", "Turn the reply into JSON exactly once, with json.dumps or JSON.stringify, and write that.")
	utf16Output   = onStdio("stdout-not-utf8", "The server writes UTF-16.", "Write UTF-8, without a byte order mark. Start the server directly, and not through a PowerShell pipeline.")
	firstLost     = cause.Kind{Code: "first-message-lost", Step: cause.Connect, Spec: stdioSpec, Title: "The first line that is sent to the server is lost.",
		Fix: "Let nothing else read stdin before the server does: no prompt, and no command of a wrapper script. Give those </dev/null."}
	probeKills = cause.Kind{Code: "discover-ends-process", Step: cause.Connect, Warning: true, Spec: cause.Spec + "basic/versioning",
		Title: "The process ends when its first request is server/discover.", Fix: "Answer an unknown request with an error, and keep running. Upgrading the server's SDK usually does that."}
)

// Kinds returns the kinds of root cause that this package finds.
func Kinds() []cause.Kind {
	return []cause.Kind{CommandMissing, CommandOffPath, CommandUnsplit, NotExpanded, FolderMissing, FileMissing, WrongFolder, NotExecutable,
		RuntimeMissing, runtimeOld, moduleMissing, moduleMismatch, moduleShadowed, cacheBroken, packageMissing, downloadFailed, installFailed, permission, VariableMissing,
		portInUse, locked, engineDown, containerFailed, serviceDown, badArguments, wrongModuleType, encodingCrash, foreignDotenv, optionMisplaced, outOfMemory, crashed, exited,
		neverServes, StdinClosed, NeedsTerminal, waitsForPerson, httpAsStdio, inputUnread, startSlow,
		buffered, readsToEnd, lspFraming, noLineEnd, indented, onStderr, notSerialized, utf16Output, firstLost, probeKills, stdinShared}
}
