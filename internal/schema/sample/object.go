package sample

import (
	"slices"
	"strconv"

	"mcpscope/internal/wire/rawjson"
)

// maxMembers bounds the properties of one object that is made.
const maxMembers = 500

// member returns the slot of a property, declared or not.
func (g *Generator) member(c *choice, name string) *slot {
	if known := c.members[name]; known != nil {
		return known
	}
	schemas := slices.Clone(c.node.Properties[name])
	for pattern, s := range c.node.Keywords["patternProperties"].Members() {
		if !g.step() {
			break
		}
		faults, checked := g.validate(rawjson.Object(rawjson.M("pattern", rawjson.String(pattern))), rawjson.String(name))
		if checked && len(faults) == 0 {
			schemas = append(schemas, s)
		}
	}
	if len(schemas) == 0 {
		schemas = c.node.All("additionalProperties")
	}
	if c.members == nil {
		c.members = map[string]*slot{}
	}
	c.members[name] = g.slot(name, schemas...)
	return c.members[name]
}

// usual reports whether a property is in the plain value.
func (g *Generator) usual(c *choice, name string) bool {
	return c.node.Required[name] || g.member(c, name).delaysByDefault()
}

// isMap reports whether an object is meant to have keys that it does not declare.
func (c *choice) isMap() bool {
	return c.node.Keywords["additionalProperties"].IsObject() || c.node.Keywords["patternProperties"].IsObject() || c.node.Keywords["propertyNames"].IsObject()
}

// keys returns some keys that an object does not declare, the most likely to be allowed first.
func (g *Generator) keys(c *choice) []string {
	const wanted = 4
	if c.extraKeys != nil {
		return c.extraKeys
	}
	var keys []string
	for pattern := range c.node.Keywords["patternProperties"].Members() {
		if texts := matching(pattern, 0, -1); len(keys) < wanted && len(texts) > 0 && isHarmless(texts[0]) {
			keys = append(keys, texts[0])
		}
	}
	if names := c.node.Keywords["propertyNames"]; names.IsObject() {
		for _, name := range g.slot("", names).choices {
			if name.kind == "string" {
				valid := g.validLeaves(name)
				keys = append(keys, rawjson.Array(valid[:min(len(valid), wanted)]...).Texts()...)
			}
		}
	}
	c.extraKeys = slices.DeleteFunc(append(keys, "fuzz_extra", "é東京", ""), func(key string) bool { return c.node.Properties[key] != nil })
	return c.extraKeys
}

// names returns the properties that get values: those that are declared or required, and for a map one more.
func (g *Generator) names(c *choice) []string {
	names := slices.Clone(c.node.Names)
	for _, name := range c.required {
		if c.node.Properties[name] == nil {
			names = append(names, name)
		}
	}
	if len(names) > maxMembers {
		g.cut = true
		names = slices.DeleteFunc(names, func(name string) bool { return !c.node.Required[name] })
		names = append(names[:min(len(names), maxMembers)], c.node.Names[:min(len(c.node.Names), maxMembers/2)]...)
	}
	if keys := g.keys(c); c.isMap() && len(keys) > 0 {
		names = append(names, keys[0])
	}
	return names
}

func (g *Generator) plainObject(c *choice, depth int) rawjson.Value {
	if len(c.required) > maxMembers {
		return nil
	}
	object := rawjson.Object()
	for _, name := range g.names(c) {
		if !g.usual(c, name) {
			continue
		}
		value := g.plainOf(g.member(c, name), depth+1)
		if !value.Exists() && c.node.Required[name] || len(object) > maxValueBytes {
			return nil
		}
		object = g.set(c, object, name, value, depth)
	}
	least, _ := c.counts("Properties")
	return g.filled(c, object, least, depth)
}

// set gives a property a value, and adds the properties that it depends on.
func (g *Generator) set(c *choice, object rawjson.Value, name string, value rawjson.Value, depth int) rawjson.Value {
	object = object.With(name, value)
	for _, keyword := range []string{"dependentRequired", "dependencies"} {
		for _, needed := range c.node.Keywords[keyword].Get(name).Texts() {
			if value.Exists() && !object.Get(needed).Exists() && len(object) <= maxValueBytes {
				object = object.With(needed, g.plainOf(g.member(c, needed), depth+1))
			}
		}
	}
	return object
}

// filled adds plain properties until an object has a number of them, or there are no more.
func (g *Generator) filled(c *choice, object rawjson.Value, count, depth int) rawjson.Value {
	if object.Len() >= count || count > maxMembers {
		return object
	}
	names := slices.Concat(g.names(c), g.keys(c))
	for i := range count {
		names = append(names, plainText+strconv.Itoa(i))
	}
	for _, name := range names {
		if object.Len() >= count || len(object) > maxValueBytes {
			break
		}
		if !object.Get(name).Exists() {
			object = object.With(name, g.plainOf(g.member(c, name), depth+1))
		}
	}
	return object
}

// objects returns the edges of an object as a whole.
func (g *Generator) objects(c *choice, base rawjson.Value) []rawjson.Value {
	least, most := c.counts("Properties")
	values := []rawjson.Value{base, g.filled(c, base, min(len(g.names(c)), maxMembers), 0), rawjson.Object()}
	for _, key := range g.keys(c) {
		value := g.plainOf(g.member(c, key), 0)
		if !value.Exists() {
			value = rawjson.Int(1)
		}
		values = append(values, base.With(key, value))
	}
	if most >= 0 || least > 0 {
		values = append(values, g.filled(c, base, most, 0), g.filled(c, base, most+1, 0))
	}
	return values
}
