#!/usr/bin/env bash
# Runs "mcpscope check" or "mcpscope test" on the INPUT_* variables, and writes the step's outputs and summary.
set -euo pipefail

# The message must be this script's own words: it becomes a workflow command.
refuse() {
  echo "::error title=mcpscope::$1"
  exit 2
}

url=${INPUT_SERVER_URL:-}
command=${INPUT_SERVER_COMMAND:-}
transport=${INPUT_TRANSPORT:-stdio}
timeout=${INPUT_TIMEOUT:-30}
args=("--fail-on=${INPUT_FAIL_ON:-errors}" "--timeout=$timeout" "--protocol=${INPUT_PROTOCOL:-auto}")

files=()
shopt -s nullglob
shopt -s globstar 2>/dev/null || true # bash 3 does not have it
while read -r pattern; do
  pattern=${pattern%$'\r'}
  if [[ -z $pattern ]]; then continue; fi
  # The pattern is expanded, but not split at its spaces. One that matches nothing is left for mcpscope to name.
  # shellcheck disable=SC2206
  IFS=$'\n' found=($pattern)
  IFS=$' \t\n'
  if [[ -e $pattern || ${#found[@]} == 0 ]]; then found=("$pattern"); fi
  files+=("${found[@]}")
done <<<"${INPUT_TEST_FILES:-}"
verb=check
if ((${#files[@]})); then verb="test"; fi

if [[ -n $url && -n $command ]]; then
  refuse "Set either server-command or server-url. Start an HTTP server in an earlier step."
elif [[ -n $url ]]; then
  if [[ $transport == stdio ]]; then transport=auto; fi
  args+=("--url=$url" "--transport=$transport" "--wait=$timeout")
elif [[ -n $command ]]; then
  args+=("--command=$command" "--transport=$transport")
elif [[ $verb == test ]]; then
  args+=("--wait=$timeout") # each file names its server
else
  refuse "Set server-command for a stdio server, or server-url for an HTTP server."
fi

judge() {
  case $2 in
    true | True | TRUE) ;;
    false | False | FALSE) args+=("--test-$1=false") ;;
    *) refuse "test-$1 must be true or false." ;;
  esac
}
if [[ $verb == check ]]; then
  judge tools "${INPUT_TEST_TOOLS:-true}"
  judge resources "${INPUT_TEST_RESOURCES:-true}"
  judge prompts "${INPUT_TEST_PROMPTS:-true}"
elif [[ -n ${INPUT_BASELINE:-} ]]; then
  refuse "baseline is for the check. Leave it out of a step that has test-files."
fi

if [[ ${INPUT_HEADERS:-} == *[![:space:]]* ]]; then args+=("--header=$INPUT_HEADERS"); fi
if [[ -n ${INPUT_BASELINE:-} ]]; then args+=("--baseline=$INPUT_BASELINE"); fi
read -r -d '' -a codes < <(tr ',' ' ' <<<"${INPUT_IGNORE:-}") || true
for code in ${codes[@]+"${codes[@]}"}; do args+=("--ignore=$code"); done
read -r -d '' -a names < <(tr ',' ' ' <<<"${INPUT_CLIENTS:-}") || true
for name in ${names[@]+"${names[@]}"}; do args+=("--client=$name"); done

work=$(mktemp -d "$RUNNER_TEMP/mcpscope.XXXXXXXX")
report=${INPUT_OUTPUT_FILE:-$work/report.json}
if [[ $report == *[$'\n\r']* ]]; then refuse "output-file must be one line."; fi
mkdir -p -- "$(dirname -- "$report")"
args+=("--output=$report" "--save=$work/counts.json" "--save=$work/summary.md")
if [[ $verb == test ]]; then args+=("--annotations=$work/annotations" -- "${files[@]}"); fi

# The report quotes the server, so the runner must obey nothing that is printed meanwhile.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
"${CHECK_ACTION_BINARY:-$RUNNER_TEMP/mcpscope-action/mcpscope}" "$verb" "${args[@]}" 2>&1 || status=$?
printf '\n::%s::\n' "$token"

# mcpscope has escaped the text in these commands.
if [[ -s $work/annotations ]]; then cat "$work/annotations"; fi

if [[ ! -s $work/summary.md ]]; then refuse "The $verb did not run. The log above says why."; fi

# The summary comes before the findings, and no string in JSON holds a line end or a bare quote.
count() { awk -v key="\"$1\":" '$1 == key { print $2 + 0; exit }' "$work/counts.json"; }
failed=$(count failed)
warnings=$(count warnings)
{
  echo "passed=$(count passed)"
  echo "failed=$failed"
  echo "warnings=$warnings"
  echo "report-path=$report"
} >>"$GITHUB_OUTPUT"
cat "$work/summary.md" >>"$GITHUB_STEP_SUMMARY"

if ((status != 0)); then
  echo "::error title=mcpscope::Failures: $failed. Warnings: $warnings. The job's summary has the findings."
fi
exit "$status"
