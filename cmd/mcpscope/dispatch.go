package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// dispatch returns the arguments with their command first. It turns the short forms into commands,
// and picks the command for a line that has only flags.
func dispatch(root *cobra.Command, args []string) []string {
	if len(args) > 2 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		return slices.Concat(args[:1], dispatchTyped(root, args[1:]))
	}
	given := map[string]bool{}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		switch {
		case name == "--describe" || name == "--call":
			command := []string{name[2:]}
			if hasValue {
				command = append(command, value)
			}
			return slices.Concat(command, args[:i], args[i+1:])
		case !strings.HasPrefix(name, "-") && strings.Contains(name, "://"):
			return dispatch(root, slices.Concat(args[:i], []string{"--url"}, args[i:]))
		case !strings.HasPrefix(name, "-"):
			return slices.Concat(args[i:i+1], args[:i], args[i+1:])
		}
		flag := findFlag(root, name)
		if flag == nil {
			break // the command will refuse it; what follows may be its value
		}
		given[flag.Name] = true
		if attached := hasValue || name[1] != '-' && len(name) > 2; flag.NoOptDefVal == "" && !attached {
			i++
		}
	}
	switch {
	case given["help"] || given["version"]:
		return args
	case given["tool"]:
		return slices.Concat([]string{"call"}, args)
	case given["url"] || given["command"] || given["server"] || given["connection"] || given["live"]:
		return slices.Concat([]string{"repl"}, args)
	}
	return slices.Concat([]string{"serve"}, args)
}

// dispatchTyped gives its command to a line with only flags, whose last word is being completed.
func dispatchTyped(root *cobra.Command, args []string) []string {
	line, last := dispatch(root, args), args[len(args)-1]
	switch {
	case !slices.Equal(line[1:], args) || line[0] == "serve":
		return args
	case len(last) > len("--") && strings.HasPrefix("--tool", last):
		line[0] = "call"
	}
	return line
}

// findFlag looks for a flag, as typed with its dashes, in any command.
func findFlag(root *cobra.Command, typed string) *pflag.Flag {
	sets := []*pflag.FlagSet{root.PersistentFlags(), root.Flags()}
	for _, cmd := range root.Commands() {
		sets = append(sets, cmd.Flags())
	}
	for _, set := range sets {
		var flag *pflag.Flag
		if long, ok := strings.CutPrefix(typed, "--"); ok {
			flag = set.Lookup(long)
		} else if len(typed) > 1 {
			flag = set.ShorthandLookup(typed[1:2])
		}
		if flag != nil {
			return flag
		}
	}
	return nil
}
