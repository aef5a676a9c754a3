package overlay

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// valueAt returns what a reader of the document finds at path, aliases resolved.
func valueAt(root *yaml.Node, path []string) (value any, _ error) {
	if err := root.Decode(&value); err != nil {
		return nil, err
	}
	for _, name := range path {
		entries, _ := value.(map[string]any)
		value = entries[name]
	}
	return value, nil
}

// find returns the index of a key among a mapping's contents, or -1. Its value follows it.
func find(mapping *yaml.Node, name string) int {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

// editable reports whether an edit at path would change that key alone, which
// anchors, aliases and merges put in doubt.
func editable(node *yaml.Node, path []string) bool {
	switch {
	case node.Anchor != "" || node.Kind == yaml.AliasNode:
		return false
	case len(path) == 0 || isNull(node):
		return true
	case node.Kind != yaml.MappingNode || find(node, "<<") >= 0:
		return false
	}
	i := find(node, path[0])
	return i < 0 || editable(node.Content[i+1], path[1:])
}

func set(node *yaml.Node, path []string, value *yaml.Node) {
	if len(path) == 0 {
		node.Kind, node.Style, node.Tag, node.Value, node.Content = value.Kind, value.Style, value.Tag, value.Value, value.Content
		if node.LineComment != "" && node.Kind != yaml.ScalarNode {
			node.Style = yaml.FlowStyle // a block has no line for the comment
		}
		return
	}
	if len(node.Content) == 0 { // null, or {}
		node.Kind, node.Style, node.Tag, node.Value = yaml.MappingNode, 0, "", ""
	}
	i := find(node, path[0])
	if i < 0 {
		i = len(node.Content)
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: path[0]}, &yaml.Node{})
	}
	set(node.Content[i+1], path[1:], value)
}

// remove deletes a key that exists, and the sections that this empties.
// Comments on what goes move to the end of the section around it.
func remove(mapping *yaml.Node, path []string) {
	i := find(mapping, path[0])
	key, value := mapping.Content[i], mapping.Content[i+1]
	if len(path) > 1 {
		if remove(value, path[1:]); len(value.Content) > 0 {
			return
		}
	}
	mapping.Content = slices.Delete(mapping.Content, i, i+2)
	heir := mapping
	if n := len(mapping.Content); n > 0 {
		heir = mapping.Content[n-2]
	}
	for _, node := range []*yaml.Node{key, value} {
		for _, comment := range []string{node.HeadComment, node.LineComment, node.FootComment} {
			if comment != "" && heir.FootComment != "" {
				heir.FootComment += "\n"
			}
			heir.FootComment += comment
		}
	}
}
