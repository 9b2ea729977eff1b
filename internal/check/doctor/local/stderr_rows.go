package local

import (
	"regexp"
	"sync"

	"mcpscope/internal/check/doctor/cause"
)

// row is a message that is known from stderr. Its first group that matches is the subject: a file, a module or a variable.
type row struct {
	pattern *regexp.Regexp
	kind    cause.Kind
	// title and fix take the place of the kind's. $1 in them stands for the subject.
	title, fix string
	// runtime is the one that the message is about, and needs the version from which it does not appear.
	runtime, needs string
}

func known(kind cause.Kind, pattern string) row {
	return row{kind: kind, pattern: regexp.MustCompile(pattern)}
}

func (r row) titled(title string) row { r.title = title; return r }
func (r row) fixed(fix string) row    { r.fix = fix; return r }
func (r row) of(runtime string) row   { r.runtime = runtime; return r }

func newIn(runtime, version, pattern string) row {
	r := known(runtimeOld, pattern).of(runtime)
	r.needs = version
	return r
}

// variableName matches a name that can hardly be an ordinary word in capitals.
const variableName = `\b([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b`

// rows are tried in order on each line, so a row stands before any that is more general.
var rows = sync.OnceValue(func() []row {
	const npxCache = `([^\s'"]*[/\\]_npx[/\\][0-9a-f]+)`
	return []row{
		// A runtime that is too old.
		newIn(node, "18", `ReferenceError: (?:TransformStream|ReadableStream|WritableStream|fetch|Headers|Request|Response|FormData|Blob|structuredClone|AbortController|DOMException|TextDecoderStream|Event|EventTarget|performance) is not defined`),
		newIn(node, "20", `ReferenceError: (?:File|crypto|CustomEvent) is not defined|\.to(?:Sorted|Reversed|Spliced|WellFormed) is not a function|Invalid regular expression flags|AbortSignal\.any is not a function|tracingChannel is not a function`),
		newIn(node, "18", `\.(?:at|replaceAll|findLast|findLastIndex|hasOwn) is not a function|SyntaxError: Unexpected token '?(?:\?|\.|\?\?=|\|\|=)'?$|Cannot find module 'node:|ERR_UNSUPPORTED_ESM_URL_SCHEME.*'node:'`),
		newIn(node, "20.12", `SyntaxError: Unexpected (?:token|identifier) 'with'|The requested module 'node:\w+' does not provide an export`),
		newIn(node, "22", `(?:Promise\.withResolvers|Array\.fromAsync) is not a function|ReferenceError: (?:WebSocket|navigator) is not defined|bad option: --`),
		newIn(node, "22.13", `No such built-in module: node:sqlite`),
		newIn(python, "3.10", `unsupported operand type\(s\) for \|: '|'type' object is not subscriptable|cannot import name '(?:TypeAlias|ParamSpec|TypeGuard|Annotated)' from 'typing'|unexpected keyword argument '(?:slots|kw_only)'`),
		newIn(python, "3.11", `No module named 'tomllib'|cannot import name '(?:Self|NotRequired|Required|Never|StrEnum|UTC)' from '(?:typing|enum|datetime)'|module 'asyncio' has no attribute '(?:TaskGroup|timeout)'|name '(?:Base)?ExceptionGroup' is not defined`),
		known(runtimeOld, `(?i)does not satisfy Python|requires a different Python|is incompatible with the project's Python requirement|No interpreter found for Python`).
			fixed("Choose a Python that the package supports. With uv and uvx, add --python and its version."),
		known(runtimeOld, `UnsupportedClassVersionError|compiled by a more recent version of the Java`).titled("Java is too old for the server."),
		known(runtimeOld, `You must install or update \.NET|It was not possible to find any compatible framework`).titled("The version of .NET that the server needs is not installed."),
		known(runtimeOld, "version [`'](GLIBC[A-Z_]*[\\d.]+)' not found").titled("The system's C library is too old for the server.").
			fixed("The program needs $1. Use a static build or a container, or build it on this machine."),
		known(runtimeOld, `(?i)\bnode(?:\.?js)?\b.{0,40}(?:is required|or (?:higher|later|newer|above)|not supported|is too old)|requires node|Unsupported engine|npm is known not to run on|npm v[\d.]+ is known not to run`).of(node),

		// Package managers.
		known(cacheBroken, `ENOTEMPTY.*?`+npxCache).fixed("An install was interrupted, or ran twice at once. Delete the folder $1, and start again."),
		known(cacheBroken, `(?:Cannot find (?:module|package)|ENOENT|Invalid package config).*?`+npxCache).titled("The copy that npx has cached is incomplete.").
			fixed("Delete the folder $1, and start again. If the error stays, the package was published without that file or dependency: use another version."),
		known(cacheBroken, `npm (?:error|ERR!) code (?:EINTEGRITY|ECOMPROMISED)|Lock compromised`).fixed("Run npm cache clean --force, and start again."),
		known(cacheBroken, `(?i)Your cache folder contains root-owned files`).titled("The npm cache has files that belong to root.").fixed("Give the folder ~/.npm back to your user with chown -R."),
		known(cacheBroken, `(?i)Failed to (?:read from|write to) the (?:distribution|client) cache|The wheel is invalid|Missing \.dist-info directory`).fixed("Run uv cache clean, and start again."),
		known(packageMissing, `npm (?:error|ERR!) (?:code (?:E404|ETARGET|E401|E403|ENOVERSIONS)|404 +(?:Not Found|'.*' is not in))|was not found in the package registry|No matching distribution found for|no version of \S+==`),
		known(packageMissing, `pull access denied|manifest (?:for .* not found|unknown)|no matching manifest for|Error response from daemon: .*(?:denied|unauthorized)`),
		known(packageMissing, "could not determine executable to run|(?:executable|An executable named) `[^`]+` (?:was not found|is not provided)|does not provide any executables").
			titled("The package has no program of that name.").fixed(`Name the package and the program each: "uvx --from PACKAGE PROGRAM", or "npx -p PACKAGE PROGRAM".`),
		known(downloadFailed, `npm (?:error|ERR!) (?:network|code (?:ENOTFOUND|ETIMEDOUT|ECONNRESET|ECONNREFUSED|EAI_AGAIN|\w*CERT\w*|UNABLE_TO_VERIFY\w*))|Failed to (?:fetch|download):? `+"`"),
		known(installFailed, `gyp ERR!|Failed to build `+"`"+`|Failed building wheel|npm (?:error|ERR!) code (?:ERESOLVE|EBADPLATFORM|EUNSUPPORTEDPROTOCOL|EOVERRIDE)|No solution found when resolving|doesn't have a source distribution or wheel`),
		known(FileMissing, "No `(pyproject\\.toml)` found|Could not read (package\\.json)|Failed to spawn: `([^`]+)`|(go\\.mod) file not found"),

		// Containers.
		known(engineDown, `Cannot connect to the Docker daemon|error during connect|failed to connect to the docker API|Cannot connect to Podman|permission denied while trying to connect to the [Dd]ocker`),
		known(NeedsTerminal, `the input device is not a TTY|cannot attach stdin to a TTY|a terminal is required|no tty present|[Rr]aw mode is not supported|(?:can't|cannot|could not) open /dev/tty`),
		known(containerFailed, `The container name "/?([^"]+)" is already in use`).titled("A container of that name exists already.").fixed("Remove --name, since clients start a server more than once, and add --rm."),
		known(portInUse, `EADDRINUSE|(?i:address already in use)|port is already allocated|Only one usage of each socket address`),
		known(containerFailed, `Error response from daemon:|docker: invalid reference format|Error: No such container`),

		// Programs and modules.
		known(RuntimeMissing, `env: ['‘]?([\w.+-]+)['’]?: No such file|\bspawn ([\w.+-]+) ENOENT|(?:^|: )([\w.+-]+): (?:command )?not found$|command not found: ([\w.+-]+)|'([\w.+-]+)' is not recognized as an internal|exec: "([\w.+-]+)": executable file not found`),
		known(RuntimeMissing, `Unable to locate a Java Runtime|JAVA_HOME is not (?:set|defined)|Python was not found; run without arguments`).titled("The runtime is not installed, or cannot be found."),
		known(NotExecutable, `\$'\\r': command not found|bad interpreter|\\r['’]?: No such file`).titled("The script's #! line or its line ends are wrong.").fixed("Save it with LF line ends, and name an interpreter that exists."),
		known(NotExecutable, `import: (?:command )?not found|import-im6|use strict: (?:command )?not found|(?i:syntax error(?: near unexpected token|: "\(" unexpected|: word unexpected))`).
			titled("A shell runs a file that is not a shell script.").fixed("Start the file with a #! line, such as #!/usr/bin/env node."),
		known(NotExecutable, `(?i)exec format error|cannot execute binary file|Bad CPU type`).titled("The program is built for another processor or system.").fixed("Use the build or the image for this machine."),
		known(moduleMismatch, `NODE_MODULE_VERSION|Could not locate the bindings file|incompatible architecture|invalid ELF header|Cannot find native binding|Could not load the "\S+" module using`).of(node).
			titled("A native module was built for another runtime or processor.").fixed("Start the server with the runtime that installed the module, or install it again with the one that starts the server."),
		known(moduleMissing, `error while loading shared libraries: ([^:]+)|Library not loaded: (\S+)|ImportError: (lib\S+): cannot open shared object`).titled("The system library $1 is not installed.").fixed("Install the system's package that has it."),
		known(moduleShadowed, `; '(\w+)' is not a package|consider renaming '[^']*?(\w+)\.py'`).fixed("Rename $1.py. Python looks in the script's own folder first."),
		known(moduleMismatch, `No module named '(mcp\.[\w.]+)'|cannot import name '\w+' from '([\w.]+)'|__init__\(\) got an unexpected keyword argument|Pydantic(?:Import|User)Error`).of(python),
		known(moduleMismatch, `ERR_PACKAGE_PATH_NOT_EXPORTED|does not provide an export named|Named export '\w+' not found`).of(node),
		known(wrongModuleType, `ERR_REQUIRE_ESM|Cannot use import statement outside a module|ERR_UNKNOWN_FILE_EXTENSION|(?:require|exports|__dirname|module) is not defined in ES module|ERR_UNSUPPORTED_DIR_IMPORT`).of(node),
		known(FileMissing, `Cannot find module '((?:/|[A-Za-z]:\\)[^']+)'|can't open file '([^']+)'|Unable to access jarfile (.+)|Could not open input file: (.+)|Module not found "(?:file://)?([^"]+)"`),
		known(moduleMissing, `No module named '?([\w.-]+)`).of(python).titled("The module $1 is not installed for the Python that ran."),
		known(moduleMissing, `Cannot find (?:module|package) '([^']+)'`).of(node).titled("The module $1 is not installed.").fixed("Run npm install in the server's folder, and build it again."),
		known(moduleMissing, `(?:NoClassDefFoundError|ClassNotFoundException): (\S+)|cannot load such file -- (\S+)|Could not find or load main class (\S+)`).titled("$1 is not installed."),

		// What the server itself needs.
		known(foreignDotenv, `^setting \w+: +Extra inputs are not permitted`),
		known(VariableMissing, `^setting (\w+): +Field required`).titled("The server needs the setting $1, which is not set.").
			fixed(`Set it in the "env" of the server's entry, with the prefix that its settings use, if any. A .env file is read from the working folder, which each client chooses itself.`),
		known(VariableMissing, `^environ .*KeyError: '([A-Z][A-Z0-9_]{2,})'`).titled("The server needs the variable $1, which is not set."),
		known(VariableMissing, variableName+`['"`+"`"+`]?(?i:(?: (?:env(?:ironment)?|var(?:iable)?s?|is|was|are|and \w+|or \w+))*:? (?:not (?:set|found|defined|provided|configured)|required|missing|must be (?:set|provided|defined)|unbound variable|undefined|empty))`+
			`|(?i:missing|required|please (?:set|provide)|must (?:set|provide)|set the)[^.]{0,60}?`+variableName).titled("The server needs the variable $1, which is not set."),
		known(encodingCrash, `Unicode(?:En|De)codeError|'charmap' codec|invalid byte sequence in US-ASCII`),
		known(outOfMemory, `JavaScript heap out of memory|\bMemoryError\b|OutOfMemoryError|fatal error: (?:runtime: )?out of memory`),
		known(locked, `database is locked|Could not set lock on file|already accessed by another instance|SQLITE_BUSY|(?i:another instance .{0,30}(?:running|in use))`),
		known(permission, `(?:EACCES|EPERM|EROFS)[^']*'([^']+)'|(?:Permission denied|Read-only file system|Operation not permitted|Access is denied): '([^']+)'|(\S+): (?i:permission denied|read-only file system)|Read-only file system \(os error`),
		known(FileMissing, `ENOENT: no such file or directory, \w+ '([^']+)'|No such file or directory: '([^']+)'|(?:open|stat|chdir) (\S+): no such file or directory|(\S+): No such file(?: or directory)?$|cannot open (\S+): No such file|FileNotFoundException: (\S+)`),
		known(serviceDown, `ECONNREFUSED|(?i:connection refused)|getaddrinfo (?:ENOTFOUND|EAI_AGAIN|failed)|Name or service not known|could not translate host name|no such host|Connect call failed|All connection attempts failed`),
		known(serviceDown, `CERTIFICATE_VERIFY_FAILED|unable to (?:get local issuer|verify the first) certificate|self[- ]signed certificate`).titled("The server does not trust the certificate of a service that it needs.").
			fixed("Give it the CA's file: NODE_EXTRA_CA_CERTS for Node, and SSL_CERT_FILE for Python and Go."),
		known(badArguments, `(?i)error: (?:unrecognized arguments|the following (?:required )?arguments|argument \S+: |unexpected argument|missing (?:required )?(?:argument|option|command)|required option|too many arguments)|unknown (?:option|flag|command|argument)|unrecognized (?:command or argument|option)|no such (?:option|command)|flag provided but not defined|ERR_PARSE_ARGS|^usage: `),
	}
})

// exceptionLine matches the line that names an exception, in the usual runtimes. Its group is the line without what stands before that.
var exceptionLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s|\]:])((?:[\w$]+\.)*(?:[A-Z]\w*)?(?:Error|Exception)(?: \[\w+\])?: .+|(?:[\w$]+\.)+\w*(?:Error|Exception)$|panic: .+|thread '.+' .*panicked at .+|PHP Fatal error: .+)|^(\w+Error$|(?:\w+\.)+[A-Z]\w+: .+)`)
})

// afterTheFact matches warnings, and the exceptions that only follow from another one or from the process's end.
var afterTheFact = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i:^npm warn|^\W*warn(?:ing)?\b|\[warn(?:ing)?\]| warning +)|\wWarning: |^\s+at \S|^\s*(?:raise|throw|except|catch|return) |` +
		`I/O operation on closed file|BrokenPipeError|EPIPE|Event loop is closed|_enter_buffered_busy|KeyboardInterrupt|CancelledError|(?:Closed|Broken)ResourceError|unhandled errors in a TaskGroup`)
})

// wentOn matches a line which shows that the process has got past the errors before it. A traceback's own lines are indented.
var wentOn = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:\S.*)?\b(?:continuing|falling back|proceeding|will use|using (?:the )?(?:default|fallback)|server (?:is )?(?:started|ready|running on|listening))\b`)
})
