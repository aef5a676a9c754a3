package main

import (
	"testing"
	"time"
)

func TestTheBillIsReadAfterAQuietSpell(t *testing.T) {
	a, b := []billedNode{{name: "a"}}, []billedNode{{name: "b"}}
	var s settling
	for _, step := range []struct {
		second  time.Duration
		reading reading
		settled bool
	}{
		{0, reading{pending: 1}, false},
		{40, reading{pending: 1}, false},
		{50, reading{pending: 1, nodes: a}, false},
		{52, reading{placed: 1, nodes: a}, false},
		{80, reading{placed: 1, nodes: b}, false}, // a swap is a change too
		{109, reading{placed: 1, nodes: b}, false},
		{110, reading{placed: 1, nodes: b}, true},
	} {
		s.add(step.second*time.Second, step.reading)
		if got := s.settled(step.second*time.Second, 30*time.Second); got != step.settled {
			t.Errorf("settled at %d s = %t, want %t", step.second, got, step.settled)
		}
	}
	if s.placedAfter != 52*time.Second {
		t.Errorf("placed after %s, want 52s", s.placedAfter)
	}
}
