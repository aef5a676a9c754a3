package arch

import (
	"fmt"
	"regexp"
	"slices"
)

// Rule states the architectures of some images.
type Rule struct {
	// Image is a regular expression for the whole name, as a pod writes it.
	Image         string `json:"image"`
	Architectures Set    `json:"architectures"`
}

// Rules are compiled rules. The zero value has none.
type Rules struct{ list []compiledRule }

type compiledRule struct {
	image *regexp.Regexp
	set   Set
}

// CompileRules names the first bad rule in its error.
func CompileRules(rules []Rule) (Rules, error) {
	var compiled Rules
	for i, rule := range rules {
		if rule.Image == "" {
			return Rules{}, fmt.Errorf("rules[%d].image: is missing", i)
		}
		if rule.Architectures == 0 {
			return Rules{}, fmt.Errorf("rules[%d].architectures: needs at least one architecture", i)
		}
		// Alone first, so that a stray bracket cannot undo the anchors.
		image, err := regexp.Compile(rule.Image)
		if err == nil {
			image, err = regexp.Compile("^(?:" + rule.Image + ")$")
		}
		if err != nil {
			return Rules{}, fmt.Errorf("rules[%d].image: %w", i, err)
		}
		compiled.list = append(compiled.list, compiledRule{image, rule.Architectures})
	}
	return compiled, nil
}

// Match returns what the last matching rule says of an image, or the empty set.
func (r Rules) Match(image string) Set {
	for _, rule := range slices.Backward(r.list) {
		if rule.image.MatchString(image) {
			return rule.set
		}
	}
	return 0
}
