package main

import (
	"cmp"
	"context"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// chromium runs the browser on a page, and returns what it prints.
func chromium(t *testing.T, url string, flags ...string) string {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v: install Chromium, as `make test` does on Debian, or set CHROMIUM to its path or to Chrome's", err)
	}
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var log strings.Builder
	cmd := exec.CommandContext(ctx, program, append(flags, url)...)
	cmd.Stderr, cmd.WaitDelay = &log, time.Minute
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &log)
	}
	return string(out)
}

// servePages serves each text at its path, and fails the test on any other request.
func servePages(t *testing.T, pages map[string]string) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, known := pages[r.URL.Path]; !known {
			t.Errorf("the page asked for %s", r.URL)
		}
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, pages[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// rendering is what a browser makes of a page.
type rendering struct {
	Text, Tips string
	// Tags are the distinct elements, and Handlers counts their on… attributes.
	Tags     []string
	Handlers int
	// Tiles counts those that take up room, and Rows the nodes in the opened lists.
	Tiles, Rows int
	// Height is in pixels with the lists closed. Overflow is how far the page is
	// wider than a desktop's window, or than a phone's.
	Height, Overflow int
}

// The page may run no script, so one beside it does the looking.
const inspector = `<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,"><pre></pre>
<iframe src="/plan" width="1280" height="800"></iframe>
<script>
onload = () => {
  const frame = document.querySelector("iframe"), page = frame.contentDocument, root = page.documentElement;
  const all = selector => [...page.querySelectorAll(selector)], overflow = () => root.scrollWidth - root.clientWidth;
  const seen = {
    height: root.scrollHeight,
    overflow: overflow(),
    tags: [...new Set(all("*").map(e => e.localName))],
    handlers: all("*").flatMap(e => e.getAttributeNames()).filter(name => name.startsWith("on")).length,
    tiles: all(".tiles i").filter(e => e.offsetWidth > 0 && getComputedStyle(e).backgroundImage.includes("gradient")).length,
    tips: all(".tiles i").map(e => e.title).join("\n"),
  };
  frame.width = 400;
  seen.overflow = Math.max(seen.overflow, overflow());
  all("summary").forEach(e => e.click());
  seen.rows = all("details[open] tbody tr").length;
  seen.text = page.body.innerText;
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>`

func render(t *testing.T, page string) rendering {
	t.Helper()
	dom := chromium(t, servePages(t, map[string]string{"/": inspector, "/plan": page}), "--dump-dom")
	result := regexp.MustCompile(`<pre>(.+)</pre>`).FindStringSubmatch(dom)
	if result == nil {
		t.Fatalf("the inspector did not run:\n%s", dom)
	}
	return decoded[rendering](t, html.UnescapeString(result[1]))
}
