package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// progress keeps one line on a terminal up to date. Anywhere else it is silent.
type progress struct {
	terminal io.Writer
	// next is when the line may change again. Quick work never shows it.
	next  time.Time
	shown bool
}

const (
	progressInterval = 250 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

func newProgress(cmd *cobra.Command) *progress {
	p := &progress{next: time.Now().Add(progressInterval)}
	if file, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

func (p *progress) show(format string, args ...any) {
	if p.terminal != nil && time.Now().After(p.next) {
		_, _ = fmt.Fprint(p.terminal, eraseLine, fmt.Sprintf(format, args...))
		p.next, p.shown = time.Now().Add(progressInterval), true
	}
}

func (p *progress) objectsRead(n int) { p.show("Read %d objects", n) }

func (p *progress) end() {
	if p.shown {
		_, _ = fmt.Fprint(p.terminal, eraseLine)
	}
}
