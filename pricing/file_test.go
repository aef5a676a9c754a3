package pricing

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/archscaler/archscaler/arch"
)

// versionOne must open for ever.
const versionOne = `{
  "version": 1,
  "shapes": [
    {"instanceType":"g5g.xlarge","arch":"arm64","cpu":4,"memoryMiB":8192,"gpus":1}
  ],
  "prices": [
    {"provider":"aws","region":"eu-west-1","instanceType":"g5g.xlarge","zone":"eu-west-1a","spot":true,"hourly":0.15,"fetched":"2026-07-20T12:00:00Z"},
    {"provider":"aws","region":"eu-west-1","instanceType":"m5.large","os":"windows","hourly":0.199}
  ]
}
`

func TestPriceFile(t *testing.T) {
	want := Sheet{
		Shapes: map[string]Shape{"g5g.xlarge": {arch.ARM64, 4, 8192, 1}},
		Prices: map[Offer]Price{
			{"aws", "g5g.xlarge", "eu-west-1", "eu-west-1a", true, Linux}: {Hourly: 0.15, Origin: FromFile, Fetched: time.Date(2026, 7, 20, 12, 0, 0, 0, time.UTC)},
			{"aws", "m5.large", "eu-west-1", "", false, Windows}:          {Hourly: 0.199, Origin: FromFile},
		},
	}
	var written, tabbed bytes.Buffer
	if err := want.Write(&written); err != nil || written.String() != versionOne {
		t.Errorf("wrote, with error %v:\n%s", err, &written)
	}
	if err := json.Indent(&tabbed, []byte(versionOne), "", "\t"); err != nil {
		t.Fatal(err)
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + versionOne)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"as written": versionOne, "tabs": tabbed.String(), "UTF-16": string(wide),
		"Notepad": "\ufeff" + strings.ReplaceAll(versionOne, "\n", "\r\n"),
		"YAML": `---
version: 1
shapes: [{instanceType: g5g.xlarge, arch: arm64, cpu: 4, memoryMiB: 8192, gpus: 1}]
prices:
- {region: eu-west-1, instanceType: g5g.xlarge, os: linux, zone: eu-west-1a, spot: true, hourly: 0.15, fetched: 2026-07-20 12:00:00Z}
- {region: eu-west-1, instanceType: m5.large, os: windows, hourly: 0.199} # our own
---
`,
	} {
		got, err := ReadSheet(strings.NewReader(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestBadPriceFile(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(versionOne, old, with, 1) }
	for _, c := range [][2]string{
		{"", "not a price file"},
		{"kind: MachineSet", "not a price file"},
		{"type,price\nm5.large,0.1", "not a price file"},
		{`{"currency": "EUR", "version": 2}`, "version 2 needs a newer archscaler"},
		{versionOne[:200], "line"},
		{versionOne + versionOne, "one document"},
		{versionOne + strings.Repeat(" ", maxFileSize), "at most 4 MiB"},
		{edit(`"zone"`, `"zoen"`), "line 7: field zoen not found"},
		{edit("0.15", "0"), `prices[0] ("g5g.xlarge"): hourly`},
		{edit("0.15", ".nan"), "hourly"},
		{edit("0.15", `"0,15"`), "line 7"},
		{edit(`"windows"`, `"rhel"`), `prices[1] ("m5.large"): os`},
		{edit(`"aws"`, `"AWS"`), "provider must be"},
		{edit(`"eu-west-1"`, `""`), "needs instanceType and region"},
		{edit(`"eu-west-1"`, `"eu-west-1 "`), "no spaces"},
		{edit("2026-07-20T12:00:00Z", "yesterday"), "fetched"},
		{edit(`"arm64"`, `"aarch64"`), `shapes[0] ("g5g.xlarge"): unknown architecture`},
		{edit(`"cpu":4`, `"cpu":-4`), "line 4"},
		{"{version: 1, prices: [&p {region: r, instanceType: t, hourly: 1}, *p]}", "listed twice"},
	} {
		if _, err := ReadSheet(strings.NewReader(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.300q: got error %v, want %q", c[0], err, c[1])
		}
	}
}
