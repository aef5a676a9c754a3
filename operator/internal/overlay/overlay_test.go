package overlay

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestApply(t *testing.T) {
	for name, c := range map[string]struct {
		text            string
		written, want   Keys
		result          string
		ours, overruled string
	}{
		"empty":         {want: Keys{"a.b": 1, "c": "10s"}, result: "a:\n  b: 1\nc: 10s\n", ours: "a.b c"},
		"only comments": {text: "# mine", want: Keys{"a": 1}, result: "# mine\na: 1\n", ours: "a"},
		"empty map":     {text: "{}", want: Keys{"a": 1}, result: "a: 1\n", ours: "a"},
		"empty section": {text: "a:\n", want: Keys{"a.b": false}, result: "a:\n  b: false\n", ours: "a.b"},
		"beside theirs": {
			text: "# why\na:\n  x: 2 # because\n", want: Keys{"a.b": 1},
			result: "# why\na:\n  x: 2 # because\n  b: 1\n", ours: "a.b",
		},
		"theirs wins":               {text: "a:    2", want: Keys{"a": 1}, result: "a:    2", overruled: "a"},
		"theirs is not claimed":     {text: "a: 1", want: Keys{"a": 1}, result: "a: 1"},
		"ours is unchanged":         {text: "a:    [1]", written: Keys{"a": []any{1.0}}, want: Keys{"a": []int{1}}, result: "a:    [1]", ours: "a"},
		"ours changes":              {text: "a: 1 # note\n", written: Keys{"a": 1}, want: Keys{"a": 2}, result: "a: 2 # note\n", ours: "a"},
		"ours was edited":           {text: "a: 5", written: Keys{"a": 1}, want: Keys{"a": 2}, result: "a: 5", overruled: "a"},
		"ours was edited, and goes": {text: "a: 5", written: Keys{"a": 1}, result: "a: 5"},
		"ours was deleted":          {text: "x: 1\n", written: Keys{"a": 1}, want: Keys{"a": 1}, result: "x: 1\na: 1\n", ours: "a"},
		"ours goes":                 {text: "x: 1\na:\n  b: 1\n", written: Keys{"a.b": 1}, result: "x: 1\n"},
		"the last key goes":         {text: "a: 1\n", written: Keys{"a": 1}, result: "{}\n"},
		"text that looks typed":     {want: Keys{"a": "true"}, result: "a: \"true\"\n", ours: "a"},
		"a shared section":          {text: "a: &s {x: 1}\nc: *s\n", want: Keys{"a.b": 1, "c.b": 1}, result: "a: &s {x: 1}\nc: *s\n", overruled: "a.b c.b"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Apply(c.text, c.written, c.want)
			if err != nil {
				t.Fatal(err)
			}
			ours := strings.Join(slices.Sorted(maps.Keys(got.Written)), " ")
			if diff := cmp.Diff([]string{c.result, c.ours, c.overruled}, []string{got.Text, ours, strings.Join(got.Overruled, " ")}); diff != "" {
				t.Errorf("text, ours and overruled (-want +got):\n%s", diff)
			}
			if again, err := Apply(got.Text, got.Written, c.want); err != nil || !cmp.Equal(got, again) {
				t.Errorf("a second time gives %+v, %v", again, err)
			}
		})
	}
}

func TestCommentsOutliveTheKeysAroundThem(t *testing.T) {
	for _, text := range []string{
		"# one\na: # two\n  # three\n  b: 1 # four\n",
		"x: 1\n# one\na:\n  # two\n  b: 1 # three\n  # four\ny: 2\n",
		"---\n# one\na:\n  x: {y: 1} # two\n  b: 1 # three\n# four\n---\n",
		"# one\r\na:\r\n  # two\r\n  b: 1 # three\r\n# four\r\n",
	} {
		for _, want := range []Keys{nil, {"a.b": 2}, {"a.b": []string{"list"}}, {"z.z": 1}} {
			got, err := Apply(text, Keys{"a.b": 1}, want)
			if err != nil {
				t.Fatal(err)
			}
			for _, comment := range []string{"# one", "# two", "# three", "# four"} {
				if strings.Count(got.Text, comment) != 1 {
					t.Errorf("%q with %v became %q, without exactly one %q", text, want, got.Text, comment)
				}
			}
			if again, err := Apply(got.Text, got.Written, want); err != nil || again.Text != got.Text {
				t.Errorf("%q does not hold %v: %v", got.Text, want, err)
			}
		}
	}
}
