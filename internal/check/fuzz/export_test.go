package fuzz

import (
	"maps"
	"slices"
)

func Codes() []string { return slices.Sorted(maps.Keys(kinds())) }
