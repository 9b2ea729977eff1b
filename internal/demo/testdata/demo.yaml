# yaml-language-server: $schema=../../../docs/test-file.schema.json
version: 1
command: mcpscope demo
answers:
  roots/list: {roots: [{uri: "file:///charts", name: Charts}]}
tests:
  - name: echo returns its message unchanged
    call: echo
    arguments: {message: "Grüße, \"Gull Rock\" 🌊\n"}
    expect:
      - '.content == [{type: "text", text: "Grüße, \"Gull Rock\" 🌊\n"}]'
  - name: echo needs a message
    call: echo
    outcome: tool-error
    expect: .content[0].text | contains("message")

  - name: the weather in Celsius
    call: weather_report
    snapshot: true
  - name: the weather in Fahrenheit
    call: weather_report
    arguments: {units: fahrenheit}
    expect:
      - .structuredContent | .units == "fahrenheit" and .temperature == 52.7
      - (.content[0].text | fromjson) == .structuredContent

  - name: the list of harbours
    read: lighthouse://station/harbours.json
    expect:
      - .contents[0].text | fromjson | length == 4
      - .contents[0].text | fromjson | .[].nauticalMiles > 0
    capture:
      farthest: .contents[0].text | fromjson | max_by(.nauticalMiles) | .id
      miles: .contents[0].text | fromjson | map(.nauticalMiles) | max
  - name: the template gives the same harbour
    read: lighthouse://harbours/{{farthest}}
    expect: .contents[0].text | fromjson | .nauticalMiles == $miles
  - name: a crew has a limit
    call: plan_voyage
    arguments: {vessel: Tern, destination: "{{farthest}}", crew: 9007199254740993}
    outcome: tool-error
  - name: a voyage repeats its arguments
    call: plan_voyage
    arguments: {vessel: Tern, destination: "{{farthest}}", stops: []}
    expect:
      - .content[0].text | contains("{{miles}} nautical miles")
      - '.content[1].text | fromjson == {vessel: "Tern", destination: $farthest, stops: []}'
  - name: a forecast has as many days as were asked for
    read: lighthouse://forecast/saltby?days=2
    snapshot: true
  - name: a harbour that does not exist
    read: lighthouse://harbours/atlantis
    outcome: rpc-error
  - name: the briefing for a harbour
    prompt: harbour_briefing
    arguments: {harbour: saltby}
    snapshot: true

  - name: a postcard has every kind of content
    call: postcard
    expect: '[.content[].type] | unique == ["audio", "image", "resource", "resource_link", "text"]'
  - name: polishing ends
    call: polish_lens
    arguments: {seconds: 0, panes: 2}
    expect: '.content[0].text | endswith("Panes polished: 2.")'

  - name: the radio fails as a tool
    call: radio_mainland
    outcome: tool-error
  - name: the generator fails as a server
    call: start_generator
    outcome: rpc-error
    expect: .code == -32603 and .data.part == "fuel pump"
  - name: the tide table breaks its outputSchema
    call: tide_table
    outcome: invalid-result

  - name: a visitor signs the guestbook
    call: sign_guestbook
    answers:
      elicitation/create: {action: accept, content: {name: Ada}}
    expect: .content[0].text | startswith("Thank you, Ada!")
  - name: the logbook has the visit
    read: lighthouse://station/logbook
    expect: .contents[0].text | contains("Ada signed the guestbook.")
  - name: a shanty comes from the client's model
    call: compose_shanty
    answers:
      sampling/createMessage: {role: assistant, content: {type: text, text: Yo ho}, model: parrot}
    expect: .content[0].text | contains("by parrot") and endswith("Yo ho")
  - name: the charts are the client's roots
    call: find_charts
    expect: .content[0].text | contains("file:///charts")

  - name: the logbook burns
    call: burn_logbook
  - name: a line is written
    call: write_logbook
    arguments: {entry: A new book.}
  - name: the logbook has only that line
    read: lighthouse://station/logbook
    expect: .contents[0].text | contains("A new book.") and (contains("Ada") | not)

  - name: there is no foghorn without fog
    call: sound_foghorn
    outcome: rpc-error
    expect: .message | contains("unknown tool")
  - name: fog comes
    call: toggle_fog
  - name: the foghorn sounds in fog
    call: sound_foghorn
