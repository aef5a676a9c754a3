package nodepools

import "testing"

// A pool that some rule matches gets the highest such priority, and any other a lower one than all.
func FuzzParsePriorities(f *testing.F) {
	f.Add("10:\n- .*\n50:\n- .*-arm.*\n", "MachineSet/ns/a-arm")
	f.Add("{-2147483648: [^a$], '+7': []}", "b")
	f.Fuzz(func(t *testing.T, text, id string) {
		p, err := ParsePriorities(text)
		if err != nil {
			return
		}
		got, matched := p.of(ID(id)), false
		for _, tier := range p.tiers {
			if tier.pattern.MatchString(id) {
				if matched = true; got < tier.priority {
					t.Errorf("got %d, although %q gives %d", got, tier.pattern, tier.priority)
				}
			}
		}
		for _, tier := range p.tiers {
			if !matched && got >= tier.priority {
				t.Errorf("got %d with no match, which is not below %d", got, tier.priority)
			}
		}
	})
}
